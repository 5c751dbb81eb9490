"""Games written player by player: from SymPy costs, callables or matrices."""
