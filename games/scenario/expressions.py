"""A SymPy expression g(x, θ) over a table of scenarios. This module imports SymPy."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from sympy import Add, Expr, Matrix, Rational

from games.core.symbols import require_values
from games.scenario.sampled import SampledCosts
from vilab.core.arrays import Array, Vector
from vilab.core.compile import compile_arrays, derivative
from vilab.core.verdict import Verdict
from vilab.sets import Box, Product, Reals, Set
from vilab.verify import check_convex

WORK = 100_000  # of the verifier, for a question that a solve may ask


class ExpressionCosts(SampledCosts):
    """An expression in `variables` and `uncertainty`, compiled once for all scenarios."""

    def __init__(
        self, expression: Any, variables: Sequence[Any], uncertainty: Sequence[Any]
    ) -> None:
        self.expression, self.variables, self.uncertainty = expression, variables, uncertainty
        self.dim = len(variables)
        self._shared: dict[Any, Any] = {}  # with the copies on other scenarios

    def _table(self, order: int) -> list[Any]:
        """g, its gradient, or the entries of its Hessian at `_shared["places"]`."""
        if order == 0:
            return [self.expression]
        if "first" not in self._shared:
            self._shared["first"] = [derivative(self.expression, v) for v in self.variables]
        first, slope = self._shared["first"], cache(derivative)
        if order == 1:
            return first
        pairs = [(i, j) for i, e in enumerate(first) for j in _present(e, self.variables[: i + 1])]
        self._shared["places"] = tuple(np.array(pairs, dtype=np.intp).reshape(-1, 2).T)
        return [slope(first[i], self.variables[j]) for i, j in pairs]

    def _evaluate(
        self, order: int, s: Vector, draws: Array, weights: Vector | None = None
    ) -> Array:
        """A row for each entry of a table, or its weighted sum. Equal entries are computed once."""
        if order not in self._shared:
            symbols = [*self.variables, *self.uncertainty]
            require_values([self.expression], symbols)
            distinct: dict[Any, int] = {}
            index = [distinct.setdefault(entry, len(distinct)) for entry in self._table(order)]
            self._shared[order] = compile_arrays(list(distinct), symbols), index
        kernel, index = self._shared[order]
        rows = kernel([*s, *draws])
        table = np.empty((len(rows), draws.shape[1]))
        for k, row in enumerate(rows):
            table[k] = row
        if weights is not None:
            table = table.dot(weights)
        return table if len(table) == len(index) else table[index]

    def values(self, s: Vector) -> Vector:
        return self._evaluate(0, s, self.draws)[0]

    def gradients(self, s: Vector) -> Array:
        return self._evaluate(1, s, self.draws).T

    def gradient(self, s: Vector, weights: Vector) -> Vector:
        draws, weights = self._weighted(weights)
        return self._evaluate(1, s, draws, weights)

    def hessian(self, s: Vector, weights: Vector) -> Array:
        entries = self._evaluate(2, s, *self._weighted(weights))
        hessian, places = np.zeros((self.dim, self.dim)), self._shared["places"]
        hessian[places] = hessian.T[places] = entries
        return hessian

    def convexity(self, X: Set | None = None) -> Verdict:
        """Asked once for all x and θ, and failing that on X and the box around the scenarios."""
        symbols, own = [*self.variables, *self.uncertainty], self.variables
        if "convex" not in self._shared:
            self._shared["convex"] = check_convex(self.expression, symbols, own=own, work=WORK)
        found = self._shared["convex"]
        if found.status != "proved":
            found = check_convex(self.expression, symbols, self._region(X), own=own, work=WORK)
        # The box holds more than the scenarios, so it refutes nothing.
        return found if found.status == "proved" else Verdict("unknown", found.modulus, found.proof)

    def _region(self, X: Set | None) -> Set:
        around = Box(self.draws.min(axis=1), self.draws.max(axis=1))
        return Product(Reals(self.dim) if X is None else X, around)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_shared": {}}


def _present(expression: Any, variables: Sequence[Any]) -> list[int]:
    free = expression.free_symbols
    return [j for j, variable in enumerate(variables) if variable in free]


def linear_forms(expression: Any, variables: Sequence[Any]) -> int:
    """How many fixed linear forms of the variables are enough to write the expression."""
    known, forms = set(variables), set()

    def visit(part: Any) -> None:
        if not isinstance(part, Expr):  # a condition, or a branch that holds one
            for inner in part.args:
                visit(inner)
            return
        form = {}
        for term in Add.make_args(part):
            factor, rest = term.as_coeff_Mul()
            if rest in known:
                form[rest] = factor
            elif rest.free_symbols & known:
                for inner in rest.args:
                    visit(inner)
        forms.add(tuple(form.get(variable, 0) for variable in variables))

    visit(expression)
    exact = Matrix(list(forms)).applyfunc(Rational)
    return int(exact.to_DM().rank())
