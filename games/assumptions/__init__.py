"""What can be proved of a game: convexity, monotonicity and regularity, and what follows."""

import lazy_loader

# A game of arrays is reported on without loading SymPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
