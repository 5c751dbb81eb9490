"""Which rule and which bound are valid, given what is known before the scenarios are seen."""

from dataclasses import dataclass

from theory.certificates.certificate import COST_EVENT, EQUILIBRIUM_EVENT, Assumption
from theory.protocol import Premises
from vilab.core.errors import ModelError
from vilab.core.verdict import Verdict

RULES = ("inspection", "ties", "greedy", "pick_to_learn")

_ALWAYS = (
    Assumption("the scenarios, and the fresh one, are independent draws of one law", "declared"),
    Assumption("nothing else in the problem, nor any option, was chosen from them", "declared"),
)


@dataclass(frozen=True)
class Argument:
    """A rule, the bound that it supports, and what the two assume."""

    rule: str
    bound: str
    assumptions: tuple[Assumption, ...]
    events: tuple[str, ...]


def _shown(claim: str, *verdicts: Verdict) -> Assumption | None:
    """The claim as an assumption, if any of the verdicts, which each imply it, holds."""
    held = [verdict.declared for verdict in verdicts if verdict.status == "proved"]
    return Assumption(claim, "declared" if all(held) else "proved") if held else None


def convexity(premises: Premises) -> Assumption | None:
    """That the problem is a convex program, if it is known."""
    return _shown("the problem has a convex potential", premises.convex_potential)


def regularity(premises: Premises) -> Assumption | None:
    """That any subset which meets all the scenarios gives the same decision, if it is known."""
    return _shown(
        "the problem is regular: strictly monotone, or with a convex potential",
        premises.regular,
        premises.convex_potential,
    )


def monotonicity(premises: Premises) -> Assumption | None:
    """That scenarios below the cap have no say in the decision, if it is known."""
    return _shown(
        "the problem is monotone in every scenario",
        premises.monotone,
        premises.regular,
        premises.convex_potential,
    )


def is_monotone(premises: Premises) -> bool:
    """Whether `monotonicity` is known."""
    return monotonicity(premises) is not None


def most_needed(premises: Premises) -> int | None:
    """The most scenarios that a regular problem can need: nN + 1, or n + 1 for an aggregate."""
    sizes = [size for size in (premises.variables, premises.aggregate) if size is not None]
    return min(sizes) + 1 if sizes else None


def argue(premises: Premises, rule: str, bound: str, *rests_on: Assumption | None) -> Argument:
    """Complete an argument with the assumptions that all share, and with the events it covers."""
    # Only convex players make a solution an equilibrium, which a fresh scenario could then upset.
    players = _shown("each player's cost is convex", premises.players_convex)
    events = (COST_EVENT, EQUILIBRIUM_EVENT) if players else (COST_EVENT,)
    assumptions = tuple(each for each in (*rests_on, players, *_ALWAYS) if each is not None)
    return Argument(rule, bound, assumptions, events)


def choose(premises: Premises, rule: str | None, discarding: bool) -> Argument:
    """The tightest valid argument for `rule`, or for the best rule; a ModelError if none is."""
    regular, monotone = regularity(premises), monotonicity(premises)
    if rule is None:
        rule = "inspection" if regular else "ties" if monotone else "pick_to_learn"
    if rule not in RULES:
        raise ModelError(f"rule is {rule!r}; it must be one of {', '.join(RULES)}, or None")

    deterministic = Assumption("the solver is deterministic", "declared")
    if rule == "pick_to_learn":
        return argue(premises, rule, "compression", deterministic)
    if rule == "ties" and monotone:
        return argue(premises, rule, "compression", monotone)
    if rule in ("inspection", "greedy") and regular:
        return argue(premises, rule, "compression", regular)
    if rule == "greedy" and (monotone or not discarding):
        return argue(premises, rule, "general", deterministic, monotone if discarding else None)

    need, verdict = (
        ("regular", premises.regular) if rule == "inspection" else ("monotone", premises.monotone)
    )
    raise ModelError(
        f"the rule {rule!r}{' with discarding' * (rule == 'greedy')} is valid only for a {need} "
        f"problem, and here that is {verdict.status}; leave rule=None for the tightest valid one"
    )
