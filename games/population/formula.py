"""A typical player's cost c(x, s) and its derivatives. This module imports SymPy."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy

from games.core.symbols import may_kink, one_expression, parameter_symbols, require_known
from vilab.core.arrays import Array
from vilab.core.compile import as_symbols, compile_arrays, derivative
from vilab.core.errors import ModelError


def as_constant(value: float) -> sympy.Expr:
    """A float for a formula. A small whole number becomes exact, so that it can be a power."""
    whole = float(value).is_integer() and abs(value) < 100
    return sympy.Integer(int(value)) if whole else sympy.Float(value)


class Formula:
    """The cost, with a symbol `own` for the weight of the player's x in s.

    Tables of expressions are derived and compiled on first use, by name:

    - "c", "F": the cost, and the player's gradient c_x + own·c_s
    - a name with "x" or "s" appended: the derivative of that table in those symbols
    """

    def __init__(
        self, variables: Any, aggregate: Any, cost: Any, parameters: Any, convex: bool = False
    ) -> None:
        if callable(cost) and not isinstance(cost, sympy.Basic):
            raise ModelError(
                "cost must be a SymPy expression; games.curve puts a Python function into one"
            )
        self.declared_convex = convex
        self.x, self.s = as_symbols(variables, "variables"), as_symbols(aggregate, "aggregate")
        if len(self.x) != len(self.s) or set(self.x) & set(self.s):
            raise ModelError(
                f"variables is {list(self.x)} and aggregate is {list(self.s)}; "
                "each variable needs another symbol, which stands for its sum"
            )
        self.parameters = list(parameter_symbols(parameters, self.x + self.s))
        self.own, self.cost = sympy.Dummy("w", real=True), one_expression(cost, "cost")
        self.symbols = [*self.x, *self.s, self.own, *self.parameters]
        require_known(self.cost, set(self.symbols), "the cost", "give it one in parameters")
        self._tables: dict[str, list[sympy.Expr]] = {"c": [self.cost]}
        self._kernels: dict[tuple[str, ...], Callable[[Sequence[Any]], list[Any]]] = {}

    def table(self, name: str) -> list[sympy.Expr]:
        if name == "F" and name not in self._tables:
            pairs = zip(self.table("cx"), self.table("cs"), strict=True)
            self._tables[name] = [direct + self.own * through for direct, through in pairs]
        elif name not in self._tables:
            by = self.x if name[-1] == "x" else self.s
            self._tables[name] = [derivative(e, v) for e in self.table(name[:-1]) for v in by]
        return self._tables[name]

    def is_constant(self, *names: str) -> bool:
        """Whether these tables depend on neither x nor s, and hide no kink or jump."""
        varying = {*self.x, *self.s}
        if any(may_kink(self.cost, self.x if name[-1] == "x" else self.s) for name in names):
            return False
        return not any(e.free_symbols & varying for name in names for e in self.table(name))

    def evaluate(
        self, names: tuple[str, ...], x: Array, s: Array, rest: list[Array]
    ) -> list[Array]:
        """The tables at x and s, laid out as `games.population.mixing` says.

        `rest` holds `own` and the parameters. The cost comes as (N or 1, slots).
        """
        if names not in self._kernels:
            expressions = [e for name in names for e in self.table(name)]
            self._kernels[names] = compile_arrays(expressions, self.symbols)
        k = len(self.x)
        columns = [x, s] if k == 1 else [a[:, j, None] for a in (x, s) for j in range(k)]
        found, tables = iter(self._kernels[names]([*columns, *rest])), []
        for name in names:
            entries = [next(found) for _ in self.table(name)]
            height = max(len(e) if np.ndim(e) else 1 for e in entries)
            if k == 1:
                tables.append(np.broadcast_to(np.asarray(entries[0], float), (height, x.shape[1])))
                continue
            table = np.empty((height, len(entries)))
            for j, entry in enumerate(entries):
                table[:, j, None] = entry
            tables.append(table.reshape(height, k, k) if len(entries) > k else table)
        return tables

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_kernels": {}}
