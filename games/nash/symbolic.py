"""Players' costs as SymPy expressions. This module imports SymPy."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from numbers import Rational
from typing import Any

import numpy as np
import scipy.sparse as sp
import sympy

from games.assumptions import Study
from games.core.costs import Costs
from games.core.layout import Layout
from games.core.signs import require_signs
from games.core.slicing import put
from games.core.symbols import (
    may_jump,
    one_expression,
    parameter_symbols,
    require_known,
    require_values,
)
from games.nash.game import Player
from vilab.core.arrays import Vector, as_number
from vilab.core.compile import as_symbols, compile_vector, derivative, symbols_in
from vilab.core.errors import ModelError
from vilab.core.verdict import Verdict
from vilab.operators import Function, Operator, Symbolic
from vilab.sets import Set


def numbers(parameters: Mapping[Any, Any]) -> dict[Any, sympy.Expr]:
    """The parameters that have a value, checked, as SymPy numbers."""
    given = {symbol: value for symbol, value in parameters.items() if value is not None}
    for symbol, value in given.items():
        require_signs(
            symbol, np.array(as_number(value, f"the parameter {symbol}")), "the parameter"
        )
    return {symbol: _number(value) for symbol, value in given.items()}


def _number(value: Any) -> sympy.Expr:
    exact = isinstance(value, Rational | sympy.Expr)
    return sympy.sympify(value, strict=True) if exact else sympy.Float(float(value))


class SymbolicCosts(Costs):
    """The costs of `players`. `groups` holds each one's variables, and `expressions` the costs."""

    F: Symbolic

    def __init__(
        self,
        players: Sequence[Player],
        layout: Layout,
        parameters: Mapping[Any, Any] | None,
        others: Any = (),
    ) -> None:
        self.players, self.others = players, others
        labels = [layout.label(i) for i in range(layout.count)]
        pairs = list(zip(labels, players, strict=True))
        self.groups = [as_symbols(p.variables, f"the variables of {who}") for who, p in pairs]
        owner = dict.fromkeys(others, "the uncertainty")
        for who, group in zip(labels, self.groups, strict=True):
            for variable in group:
                if owner.setdefault(variable, who) != who:
                    raise ModelError(f"{variable} belongs to both {owner[variable]} and {who}")
        self.variables = [variable for group in self.groups for variable in group]
        self.parameters = parameter_symbols(parameters, owner)
        known, values = {*self.variables, *self.parameters}, numbers(self.parameters)
        self.expressions = []
        for who, player in pairs:
            cost = one_expression(player.cost, f"the cost of {who}")
            for symbol in symbols_in(cost) & set(others):
                raise ModelError(f"the cost of {who} has {symbol}; only uncertain_cost may")
            require_known(cost, known, f"the cost of {who}", "give it to a player or to parameters")
            self.expressions.append(cost.xreplace(values) if values else cost)
        own = zip(self.expressions, self.groups, strict=True)
        gradient = [derivative(cost, variable) for cost, group in own for variable in group]
        super().__init__(Symbolic(gradient, self.variables), layout)

    def _moved(self, expressions: Any, owners: Any) -> tuple[list[sympy.Expr], list[sympy.Symbol]]:
        """Each expression with twins for its owner's variables; and the twins, then the rest."""
        require_values(expressions, self.variables)
        twins = [{variable: sympy.Dummy() for variable in group} for group in self.groups]
        moved = [e.xreplace(twins[i]) for e, i in zip(expressions, owners, strict=True)]
        return moved, [twin for own in twins for twin in own.values()] + self.variables

    @cached_property
    def _deviations(self) -> Callable[[Vector], Vector]:
        return compile_vector(*self._moved(self.expressions, range(self.layout.count)))

    @cached_property
    def _unilateral(self) -> tuple[Callable[[Vector], Vector], Callable[[Vector], Any]]:
        """The players' gradients after they move alone, and their own blocks of the Jacobian."""
        moved, symbols = self._moved(self.F.expressions, self.layout.owners)
        column = {twin: j for j, twin in enumerate(symbols[: len(moved)])}
        entries: defaultdict[tuple[int, int], list[sympy.Expr]] = defaultdict(list)
        for i, expression in enumerate(moved):
            for term in sympy.Add.make_args(expression):
                for twin in term.free_symbols & column.keys():
                    entries[i, column[twin]].append(derivative(term, twin))
        values = compile_vector([sympy.Add(*terms) for terms in entries.values()], symbols)
        places = tuple(np.array(list(entries), dtype=np.intp).reshape(-1, 2).T)

        def blocks(z: Vector) -> Any:
            matrix = sp.csr_array((values(z), places), shape=(len(moved),) * 2)
            return matrix.toarray() if len(moved) <= 100 else matrix

        return compile_vector(moved, symbols), blocks

    def deviations(self, x: Vector, v: Vector) -> Vector:
        return self._deviations(np.concatenate([v, x]))

    def unilateral(self, x: Vector, player: int | None = None) -> Operator:
        at = slice(0, len(x)) if player is None else self.layout.span(player)
        gradient, jacobian = self._unilateral
        twice = np.concatenate([x, x])
        return Function(
            lambda v: gradient(put(twice, at, v))[at],
            at.stop - at.start,
            lambda v: jacobian(put(twice, at, v))[at, at],
        )

    def social(self) -> Operator:
        total = sympy.Add(*self.expressions)
        return Symbolic(
            [derivative(total, variable) for variable in self.variables], self.variables
        )

    def may_jump(self) -> bool:
        return any(may_jump(cost, self.variables) for cost in self.expressions)

    def convexity(self, X: Set) -> Verdict:
        return self.study(X).convex

    def study(self, X: Set, *uncertain: Any) -> Study:
        labels = [self.layout.label(i) for i in range(self.layout.count)]
        declared = [player.convex for player in self.players]
        return Study(self.expressions, self.groups, X, labels, *uncertain, declared=declared)  # type: ignore[misc]

    def links(self, X: Set) -> sp.csr_array:
        owner = dict(zip(self.variables, self.layout.owners, strict=True))
        links = sp.dok_array((self.layout.count,) * 2)
        for i, entry in zip(self.layout.owners, self.F.expressions, strict=True):
            for variable in entry.free_symbols & owner.keys():
                links[i, owner[variable]] = 1
        return links.tocsr()

    def with_parameters(self, values: Mapping[Any, Any]) -> "SymbolicCosts":
        return SymbolicCosts(self.players, self.layout, values, self.others)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}
