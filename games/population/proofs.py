"""The verifier's questions about a typical player. Their cost does not grow with the players."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from games.assumptions import check_aggregative
from games.assumptions.logic import CONVEX, all_of
from games.population.formula import as_constant
from games.population.mixing import Total
from vilab.core.arrays import Array
from vilab.core.verdict import Verdict
from vilab.operators import Affine
from vilab.sets import Box, Set
from vilab.verify import check_convex

if TYPE_CHECKING:
    from games.population.costs import TypicalCosts

FEW = 12  # players or variables, up to which each may be looked at in turn
WORK = 200_000  # for a question that every solve asks


def _ranges(costs: "TypicalCosts", X: Set) -> list[Array]:
    """The bounds on each player's x, and on the part of its s that it takes as given."""
    box = X.bounds()
    lower, upper = box.lower.reshape(costs.shape), box.upper.reshape(costs.shape)
    return [lower, upper, *costs.mixing.given(lower, upper, bool(costs.own.any()))]


def _convex(costs: "TypicalCosts", cost: Any, ranges: list[Array], who: slice) -> Verdict:
    """Whether `cost` is convex for the players `who`, over a box that holds all their data."""
    formula, k = costs.formula, len(costs.formula.x)
    rest = [sympy.Dummy(f"others({x})") for x in formula.x]
    lower, upper, least, most = (ends[who].reshape(-1, k) for ends in ranges)
    symbols = [*formula.x, *rest]
    ends = [[*lower.min(0), *least.min(0)], [*upper.max(0), *most.max(0)]]
    meanings: dict[Any, Any] = {}
    for symbol, array in zip([formula.own, *formula.parameters], costs.arrays, strict=True):
        values = array[who] if len(array) > 1 else array
        if (low := float(values.min())) == (high := float(values.max())):
            meanings[symbol] = as_constant(low)
        else:
            symbols, ends = [*symbols, symbol], [[*ends[0], low], [*ends[1], high]]
    own = meanings.get(formula.own, formula.own)
    meanings |= {s: r + own * x for x, s, r in zip(formula.x, formula.s, rest, strict=True)}
    return check_convex(cost.xreplace(meanings), symbols, Box(*ends), own=formula.x, work=WORK)


def convexity(costs: "TypicalCosts", X: Set, cost: Any = None) -> Verdict:
    """Whether the cost, or some of its terms, is convex for each player.

    The box may hold more than X does, so a counterexample in it settles nothing.
    """
    cost, ranges = costs.formula.cost if cost is None else cost, _ranges(costs, X)
    found = _convex(costs, cost, ranges, slice(None))
    if found.status != "proved" and 1 < costs.layout.count <= FEW:
        each = {
            costs.layout.label(i): _convex(costs, cost, ranges, slice(i, i + 1))
            for i in range(costs.layout.count)
        }
        found = all_of(CONVEX, each)
    status: Any = "proved" if found.status == "proved" else "unknown"
    return Verdict(
        status,
        found.modulus if status == "proved" else None,
        proof=found.proof,
        strict=found.strict,
        claim=CONVEX,
    )


def monotonicity(costs: "TypicalCosts", X: Set) -> Verdict:
    """Terms in x alone may differ by player. Those that hold s must be the same for all."""
    formula, mixing, k = costs.formula, costs.mixing, len(costs.formula.x)
    unknown = Verdict("unknown", proof=("the players' coupling is not of one form for all",))
    if formula.is_constant("Fs") and not costs.own.any():
        return _linearly_coupled(costs, X)
    if not isinstance(mixing, Total) or np.ptp(costs.own) or costs.own.min() <= 0:
        return unknown
    terms = (sympy.expand_mul(term, deep=False) for term in sympy.Add.make_args(formula.cost))
    local, coupled = sympy.Add(*terms).as_independent(*formula.s, as_Add=True)
    meanings = {s: as_constant(costs.own.max()) * s for s in formula.s}
    for symbol in coupled.free_symbols & costs.parameters.keys():
        values = costs.parameters[symbol]
        if np.ptp(values, axis=0).any():
            return unknown
        if not np.ptp(values):
            meanings[symbol] = as_constant(values.max())
        else:  # it differs by slot, and slots do not interact: a proof for every value will do
            meanings[symbol] = sympy.Dummy(symbol.name, **_sign(values))
    lower, upper = (ends.reshape(-1, k) for ends in _ranges(costs, X)[:2])
    box, count = Box(lower.min(0), upper.max(0)), costs.layout.count
    parts = {
        "the terms that hold the aggregate": check_aggregative(
            coupled.xreplace(meanings), formula.x, formula.s, box, count
        ),
        "each player's own terms": convexity(costs, X, local),
    }
    found = all_of("monotone", parts)
    if found.status != "proved":
        return Verdict("unknown", proof=found.proof)
    return replace(found, modulus=0.0, strict=any(part.strict for part in parts.values()))


def _linearly_coupled(costs: "TypicalCosts", X: Set) -> Verdict:
    """The Jacobian is no less monotone than the constant one with the least own curvature."""
    own = convexity(costs, X)
    if own.status != "proved":
        return Verdict("unknown", proof=own.proof)
    (U,) = costs.tables(X.bounds().center, "Fs")
    least = (own.modulus or 0.0) * (np.eye(U.shape[1]) if U.ndim == 3 else np.ones(U.shape[1]))
    found = Affine(costs.mixing.jacobian(least[None], U)).monotonicity()
    proof = (f"no player's own curvature is below {least.max():.6g}", *found.proof)
    return (
        replace(found, proof=proof) if found.status == "proved" else Verdict("unknown", proof=proof)
    )


def _sign(values: Array) -> dict[str, bool]:
    return (
        {"positive": True}
        if values.min() > 0
        else {"nonnegative": True}
        if values.min() == 0
        else {"real": True}
    )
