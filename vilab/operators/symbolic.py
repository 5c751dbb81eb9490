"""Operators given as SymPy expressions."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from vilab.core.arrays import Vector, as_point
from vilab.core.errors import ModelError
from vilab.linalg import Matrix, as_matrix
from vilab.operators.base import Operator


class Symbolic(Operator):
    """The operator whose entries are `expressions` in `variables`.

    Any other symbol is a parameter: the verifier reasons about it, and `subs` gives it a value.
    The map and its Jacobian, sparse where that pays, are each compiled once, on first use.

    Examples
    --------
    >>> from sympy import symbols
    >>> x, y, a = symbols("x y a")
    >>> Symbolic([a * x + y, y**3], [x, y]).subs({a: 2})([1, 2])
    array([4., 8.])
    """

    def __init__(self, expressions: Any, variables: Any) -> None:
        from vilab.core.compile import as_expressions, as_symbols

        self.expressions = as_expressions(expressions, "expressions")
        self.variables = as_symbols(variables, "variables")
        self.dim = len(self.variables)
        if len(self.expressions) != self.dim:
            counts = f"{len(self.expressions)} expressions for {self.dim} variables"
            raise ModelError(f"there are {counts}; an operator needs one for each")

    @cached_property
    def parameters(self) -> frozenset[Any]:
        from vilab.core.compile import symbols_in

        return frozenset().union(*map(symbols_in, self.expressions)) - set(self.variables)

    def subs(self, values: Mapping[Any, Any]) -> "Symbolic":
        from vilab.core.compile import as_expressions

        for symbol in values:
            if isinstance(symbol, str):
                raise ModelError(f"{symbol!r} is text; subs takes the SymPy symbols themselves")
            if symbol in self.variables:
                raise ModelError(f"{symbol} is a variable, not a parameter")
            if symbol not in self.parameters and str(symbol) in map(str, self.parameters):
                raise ModelError(
                    f"two different symbols are called {symbol}; make it once, with its assumptions"
                )
        given = dict(zip(values, as_expressions(list(values.values()), "values"), strict=True))
        return Symbolic([e.xreplace(given) for e in self.expressions], self.variables)

    def apply(self, x: Vector) -> Vector:
        return self._map(x)

    def jacobian(self, x: Vector) -> Matrix:
        return as_matrix(self._jacobian(as_point(x, self.dim)))

    @cached_property
    def is_affine(self) -> bool:
        variables = set(self.variables)

        def affine(e: Any) -> bool:
            if e in variables or not e.free_symbols & variables:
                return True
            varying = [part for part in e.args if part.free_symbols & variables]
            return (e.is_Add or (e.is_Mul and len(varying) == 1)) and all(map(affine, varying))

        return all(map(affine, self.expressions))

    @cached_property
    def _map(self) -> Callable[[Vector], Vector]:
        from vilab.core.compile import compile_vector

        return compile_vector(self._valued(), self.variables)

    @cached_property
    def _jacobian(self) -> Callable[[Vector], Any]:
        from vilab.core.compile import compile_jacobian

        return compile_jacobian(self._valued(), self.variables)

    def _valued(self) -> tuple[Any, ...]:
        if self.parameters:
            names = ", ".join(sorted(map(str, self.parameters)))
            raise ModelError(f"no value for {names}; give one with F.subs({{symbol: value}})")
        return self.expressions

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("expressions", "variables", "dim")}
