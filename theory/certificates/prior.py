"""Certificates that are known before the problem is solved."""

import numpy as np

from theory.bounds.arguments import as_probability
from theory.bounds.risks import a_priori_bound, risk_bound
from theory.certificates.certificate import Assumption, Certificate
from theory.certificates.validity import argue, convexity, most_needed, regularity
from theory.compression.trials import sample_count
from theory.protocol import Premises, ScenarioProblem, ask
from vilab.core.errors import ModelError

COUNTS = ("aggregate", "variables", "players")
BOUNDS = ("a_priori", "compression", "general")


def certify_a_priori(
    game: ScenarioProblem, beta: float = 1e-6, count: str | None = None, bound: str | None = None
) -> Certificate:
    """Bound the risk of a regular problem's solution from its sizes alone, without solving it.

    Parameters
    ----------
    game : ScenarioProblem
    beta : float
    count : {None, "aggregate", "variables", "players"}
        The most scenarios that can be needed: n + 1 if g sees only an aggregate in Rⁿ; nN + 1; or
        (n + 1)N. The last two are those of the paper's Theorem 11. None takes the smallest.
    bound : {None, "a_priori", "compression", "general"}
        "a_priori" is `a_priori_bound`, and needs a convex potential; the others are `risk_bound`.
        None takes the tightest that is valid.

    Raises
    ------
    ModelError
        If the problem is not known to be regular. In a game that is only monotone, every scenario
        can matter, whatever its size.
    """
    samples, beta = sample_count(game), as_probability(beta, "beta")
    premises = ask(game, "premises")
    regular, convex = regularity(premises), convexity(premises)
    if regular is None:
        raise ModelError(
            "an a priori certificate needs a regular problem, and here that is "
            f"{premises.regular.status}; use certify"
        )
    if bound is None:
        bound = "a_priori" if convex else "compression"
    if bound not in BOUNDS:
        raise ModelError(f"bound is {bound!r}; it must be one of {', '.join(BOUNDS)}, or None")
    if bound == "a_priori" and convex is None:
        raise ModelError(
            "the bound 'a_priori' needs a convex potential, and here that is "
            f"{premises.convex_potential.status}; leave bound=None"
        )

    size, formula, claim = _count(premises, count)
    if bound == "a_priori":
        epsilon, premise = a_priori_bound(size, samples, beta), convex
    else:
        epsilon, premise = risk_bound(min(size, samples), samples, beta, bound), regular
    # The sizes come from whoever vouched for the problem's structure.
    structure = None if claim is None else Assumption(claim, regular.status)
    return Certificate(
        epsilon=epsilon,
        beta=beta,
        samples=samples,
        size=size,
        compression=[],
        discarded=[],
        equilibrium=None,
        solved_on=np.arange(0),
        tolerance=0.0,
        solves=0,
        **vars(argue(premises, f"a priori, {formula}", bound, premise, structure)),
    )


def _count(premises: Premises, count: str | None) -> tuple[int, str, str | None]:
    """The count, its formula, and the structure that it rests on."""
    if count is None:
        smaller = premises.aggregate is not None and premises.aggregate + 1 == most_needed(premises)
        count = "aggregate" if smaller else "variables"
    if count not in COUNTS:
        raise ModelError(f"count is {count!r}; it must be one of {', '.join(COUNTS)}, or None")
    field = "aggregate" if count == "aggregate" else "variables"
    size = getattr(premises, field)
    if size is None:
        raise ModelError(f"the count {count!r} needs the problem's premises to give its {field}")
    if count == "aggregate":
        return size + 1, "n + 1", f"the uncertain cost sees only an aggregate of {size} numbers"
    if count == "variables":
        return size + 1, "nN + 1", None
    return size + premises.players, "(n + 1)N", None
