"""One cost g(x, θ), as a SymPy expression or a callable, over a table of scenarios."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from games.nash.slopes import slopes
from vilab.core.arrays import Array, Indices, Vector
from vilab.core.differences import differences
from vilab.core.errors import ModelError
from vilab.newton.constraints import Constraints
from vilab.operators import ScenarioCosts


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
        from vilab.core.compile import derivative

        self.expression, self.variables, self.uncertainty = expression, variables, uncertainty
        self.dim = len(variables)
        first = [derivative(expression, variable) for variable in variables]
        pairs = [
            (i, j) for i, slope in enumerate(first) for j in _present(slope, variables[: i + 1])
        ]
        second = [derivative(first[i], variables[j]) for i, j in pairs]
        self._places = tuple(np.array(pairs, dtype=np.intp).reshape(-1, 2).T)
        self._tables, self._kernels = ([expression], first, second), dict[int, Any]()

    def _evaluate(self, order: int, s: Vector, draws: Array) -> Array:
        if order not in self._kernels:  # copies on other scenarios share the dictionary
            from games.core.kernels import compile_arrays

            symbols = [*self.variables, *self.uncertainty]
            self._kernels[order] = compile_arrays(self._tables[order], symbols)
        rows = self._kernels[order]([*s, *draws])
        table = np.empty((len(rows), draws.shape[1]))
        for k, row in enumerate(rows):
            table[k] = row
        return table

    def values(self, s: Vector) -> Vector:
        return self._evaluate(0, s, self.draws)[0]

    def gradients(self, s: Vector) -> Array:
        return self._evaluate(1, s, self.draws).T

    def gradient(self, s: Vector, weights: Vector) -> Vector:
        draws, weights = self._weighted(weights)
        return self._evaluate(1, s, draws).dot(weights)

    def hessian(self, s: Vector, weights: Vector) -> Array:
        draws, weights = self._weighted(weights)
        hessian = np.zeros((self.dim, self.dim))
        hessian[self._places] = hessian.T[self._places] = self._evaluate(2, s, draws).dot(weights)
        return hessian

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
    each alone at the point `probe`, it is called once for all.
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
        return self._call(s, self.draws)

    def gradients(self, s: Vector) -> Array:
        return slopes(self.values, s, self.box, slice(0, self.dim)).T

    def gradient(self, s: Vector, weights: Vector) -> Vector:
        draws, weights = self._weighted(weights)
        if not len(weights):
            return np.zeros(self.dim)
        return slopes(
            lambda at: self._call(at, draws).dot(weights), s, self.box, slice(0, self.dim)
        )

    def hessian(self, s: Vector, weights: Vector) -> Array:
        return differences(lambda at: self.gradient(at, weights), s, self.box.lower, self.box.upper)
