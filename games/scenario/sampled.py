"""One cost g(x, θ), as a SymPy expression or a callable, over a table of scenarios."""

import copy
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Self

import numpy as np

from games.nash.slopes import slopes
from vilab.core.arrays import Array, Indices, Vector, largest
from vilab.core.differences import differences
from vilab.core.errors import ModelError
from vilab.core.verdict import Verdict
from vilab.newton.constraints import Constraints
from vilab.operators import ScenarioCosts
from vilab.sets import Box, Product, Reals, Set

WORK = 100_000  # of the verifier, for a question that a solve may ask


class SampledCosts(ScenarioCosts):
    """Costs whose scenarios are the columns of `draws`."""

    draws: Array

    def on(self, scenarios: Array) -> Self:
        """The same cost on the rows of `scenarios`."""
        twin = copy.copy(self)
        twin.draws, twin.count = np.ascontiguousarray(scenarios.T), len(scenarios)
        return twin

    def subset(self, indices: Indices) -> Self:
        return self.on(self.draws.T[indices])

    def _weighted(self, weights: Vector) -> tuple[Array, Vector]:
        """The scenarios that have weight, and their weights."""
        live = weights.nonzero()[0]
        return (
            (self.draws, weights)
            if len(live) == self.count
            else (self.draws[:, live], weights[live])
        )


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
        from vilab.core.compile import derivative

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
            from games.core.symbols import require_values
            from vilab.core.compile import compile_arrays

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
        from vilab.verify import check_convex

        symbols, own = [*self.variables, *self.uncertainty], self.variables
        if "convex" not in self._shared:
            self._shared["convex"] = check_convex(self.expression, symbols, own=own, work=WORK)
        found = self._shared["convex"]
        if found.status != "proved":
            around = Box(self.draws.min(axis=1), self.draws.max(axis=1))
            region = Product(Reals(self.dim) if X is None else X, around)
            found = check_convex(self.expression, symbols, region, own=own, work=WORK)
        # The box holds more than the scenarios, so it refutes nothing.
        return found if found.status == "proved" else Verdict("unknown", found.modulus, found.proof)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self.expression, self.variables, self.uncertainty
        return type(self), arguments, {"draws": self.draws, "count": self.count}


def _present(expression: Any, variables: Sequence[Any]) -> list[int]:
    free = expression.free_symbols
    return [j for j, variable in enumerate(variables) if variable in free]


def linear_forms(expression: Any, variables: Sequence[Any]) -> int:
    """How many fixed linear forms of the variables are enough to write the expression."""
    from sympy import Add, Expr, Matrix, Rational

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


class FunctionCosts(SampledCosts):
    """A callable g(x, θ) of one scenario, differentiated numerically within the bounds `box`.

    If g also takes a table of scenarios, by rows or by columns, and then gives what it gives for
    each alone at the point `probe`, it is called once for all. That is checked again at each point.
    """

    _call: Callable[[Vector, Array], Vector]

    def __init__(self, g: Callable[[Vector, Any], Any], box: Constraints, probe: Vector) -> None:
        self.g, self.box, self.probe, self.dim = g, box, probe, len(probe)

    def on(self, scenarios: Array) -> Self:
        twin = super().on(scenarios)
        twin._call = twin._one_by_one
        tried = twin.draws[:, :: max(1, twin.count // 100)]
        expected = twin._one_by_one(self.probe, tried)
        for call in twin._by_columns, twin._by_rows:
            try:
                found = call(self.probe, twin.draws)[:: max(1, twin.count // 100)]
            except (ValueError, TypeError, IndexError):
                continue
            if np.allclose(found, expected, rtol=1e-12, atol=0) and np.ptp(expected) > 0:
                twin._call = call
                break
        return twin

    def _one_by_one(self, s: Vector, draws: Array) -> Vector:
        values = np.array([self.g(s.copy(), theta) for theta in draws.T.copy()], dtype=float)
        if values.size != draws.shape[1]:
            raise ModelError(f"uncertain_cost gave shape {values.shape[1:]}; it must give a number")
        return values.ravel()

    def _by_columns(self, s: Vector, draws: Array) -> Vector:
        return np.array(self.g(s.copy(), draws.copy()), dtype=float).reshape(draws.shape[1])

    def _by_rows(self, s: Vector, draws: Array) -> Vector:
        return np.array(self.g(s.copy(), draws.T.copy()), dtype=float).reshape(draws.shape[1])

    def values(self, s: Vector) -> Vector:
        values = self._call(s, self.draws)
        if self._call != self._one_by_one:
            ends = [values.argmin(), values.argmax()]
            alone = self._one_by_one(s, self.draws[:, ends])
            if largest(alone - values[ends]) > 1e-10 * largest(alone):
                self._call = self._one_by_one  # g mixes the scenarios, though not at the probe
                return self.values(s)
        return values

    def gradients(self, s: Vector) -> Array:
        return slopes(lambda at: self._call(at, self.draws), s, self.box, slice(0, self.dim)).T

    def gradient(self, s: Vector, weights: Vector) -> Vector:
        draws, weights = self._weighted(weights)
        if not len(weights):
            return np.zeros(self.dim)
        return slopes(
            lambda at: self._call(at, draws).dot(weights), s, self.box, slice(0, self.dim)
        )

    def hessian(self, s: Vector, weights: Vector) -> Array:
        return differences(lambda at: self.gradient(at, weights), s, self.box.lower, self.box.upper)
