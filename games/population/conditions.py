"""Conditions on a population's open parameters. This module imports SymPy."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from games.assumptions import Study, check_aggregative
from games.assumptions.logic import CONVEX
from games.core.symbols import may_kink
from games.population.formula import as_constant
from games.population.mixing import Neighbours
from games.population.written import costs_of
from vilab.core.errors import ModelError
from vilab.sets import Box, Set
from vilab.verify.finding import Finding

if TYPE_CHECKING:
    from games.population.costs import TypicalCosts

VARIABLES = 500  # of a game that is written out, at most
TERMS = 1500  # in all that its players see of each other, at most


def study_of(costs: "TypicalCosts", X: Set) -> Any:
    """The verifier's view of a game in which some parameters stay symbols."""
    layout, mixing, names = costs.layout, costs.mixing, ", ".join(map(str, costs.open))
    terms = mixing.W.nnz if isinstance(mixing, Neighbours) else layout.count * layout.dim
    if mixing.own.any() and not costs.own.any():
        obstacle = "only with wardrop=False"
    elif terms <= TERMS and layout.dim <= VARIABLES:
        labels = [layout.label(i) for i in range(layout.count)]
        declared = [costs.formula.declared_convex] * layout.count
        return Study(*costs_of(costs), X, labels, declared=declared)
    elif isinstance(mixing, Neighbours):
        obstacle = f"for up to {VARIABLES} variables and {TERMS} links, counting each direction"
    elif (cost := _one_form(costs)) is not None:
        return TypicalStudy(costs, cost, X)
    else:
        obstacle = "in so large a game only if the players' second derivatives are of one form"
    raise ModelError(
        f"a condition on {names} is found {obstacle}; use game.with_parameters({{symbol: value}})"
    )


def _one_form(costs: "TypicalCosts") -> Any:
    """A cost in x and the plain sum that has every player's Jacobian, if there is one."""
    formula = costs.formula
    if np.ptp(costs.own):
        return None
    curved = set().union(*(e.free_symbols for name in ("Fx", "Fs") for e in formula.table(name)))
    meanings = {s: as_constant(costs.own.max()) * s for s in formula.s}
    for symbol, values in costs.parameters.items():
        if values is not None:
            if np.ptp(values) and (symbol in curved or may_kink(formula.cost, formula.symbols)):
                return None
            meanings[symbol] = as_constant(values.max())
    return formula.cost.xreplace(meanings)


class TypicalStudy:
    """What a report reads from a `Study`, for any number of like players.

    The proof is made on a box that holds every player's set, so it refutes nothing.
    """

    weights, variational = None, False
    potential = regular = Finding("unknown", proof=("it is asked once parameters have values",))

    def __init__(self, costs: "TypicalCosts", cost: Any, X: Set) -> None:
        self.formula, self.count, self.cost = costs.formula, costs.layout.count, cost
        lower, upper = (
            a.reshape(-1, len(self.formula.x)) for a in (X.bounds().lower, X.bounds().upper)
        )
        self.box = Box(lower.min(axis=0), upper.max(axis=0))

    @cached_property
    def monotone(self) -> Finding:
        found = check_aggregative(self.cost, self.formula.x, self.formula.s, self.box, self.count)
        if found.status == "refuted":
            proof = ("it fails on a box that holds every player's set", *found.proof)
            return Finding("unknown", proof=proof, claim=found.claim)
        return replace(found, exact=False)

    @property
    def chi_f(self) -> Finding:
        return self.monotone

    @property
    def convex(self) -> Finding:
        proof = ("it holds wherever the pseudo-gradient is monotone",)
        found = self.monotone
        return Finding(found.status, proof=proof, condition=found.condition, claim=CONVEX)

    def smooth(self, order: int) -> Finding:
        return self.potential
