"""A typical player's formula, written out for each player. This module imports SymPy."""

from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from games.assumptions import Study
from games.population.formula import as_constant
from vilab.core.errors import ModelError
from vilab.operators import Symbolic
from vilab.sets import Set

if TYPE_CHECKING:
    from games.population.costs import TypicalCosts

MOST = 300  # variables, up to which a game with open parameters is written out


def _entries(costs: "TypicalCosts", name: str) -> tuple[list[Any], list[Any]]:
    """One of the formula's tables for each player and slot, and all the variables."""
    formula, (N, n), k = costs.formula, costs.shape, len(costs.formula.x)
    names = (f"{formula.x[j % k]}[{j // k}]" for j in range(N * n))
    x = [sympy.Symbol(name) for name in names]
    W = [np.broadcast_to(costs.mixing.seen(unit), (N, n)).ravel() for unit in np.eye(N * n)]
    s = [sympy.Add(*(as_constant(w[j]) * x[j] for j in w.nonzero()[0])) for w in np.transpose(W)]
    arrays = {
        symbol: np.broadcast_to(values, (N, costs.slots)).ravel()
        for symbol, values in {formula.own: costs.own, **costs.parameters}.items()
        if values is not None
    }
    entries: list[Any] = []
    for at in range(N * costs.slots):
        given = *x[at * k : at * k + k], *s[at * k : at * k + k]
        meanings = dict(zip(formula.x + formula.s, given, strict=True))
        meanings |= {symbol: as_constant(values[at]) for symbol, values in arrays.items()}
        entries += [e.xreplace(meanings) for e in formula.table(name)]
    return entries, x


def written_out(costs: "TypicalCosts", social: bool) -> Symbolic:
    """The pseudo-gradient, or the gradient of the sum of the costs, entry by entry."""
    entries, x = _entries(costs, "c" if social else "F")
    return Symbolic([sympy.Add(*entries).diff(v) for v in x] if social else entries, x)


def study_of(costs: "TypicalCosts", X: Set) -> Study:
    """The verifier's view of the game, in which the open parameters stay symbols."""
    layout, slots, names = costs.layout, costs.slots, ", ".join(map(str, costs.open))
    if layout.dim > MOST or (costs.mixing.own.any() and not costs.own.any()):
        raise ModelError(
            f"a condition on {names} is found for Nash games of up to {MOST} variables; give "
            "values with game.with_parameters, or ask games.check_aggregative, which takes any "
            "number of like players"
        )
    entries, x = _entries(costs, "c")
    players = range(layout.count)
    return Study(
        [sympy.Add(*entries[i * slots : (i + 1) * slots]) for i in players],
        [x[layout.span(i)] for i in players],
        X,
        [layout.label(i) for i in players],
        declared=[costs.formula.declared_convex] * layout.count,
    )
