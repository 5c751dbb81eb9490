"""Solving a problem on some of its scenarios, and reading the result against all of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from theory.protocol import ScenarioProblem, ask
from vilab.core.arrays import EPS, Indices, Vector, as_count, as_number, as_vector, largest
from vilab.core.errors import ModelError

# What is taken for the error of a solver that states none, relative to costs of at least 1.
DOUBT = 1e-6
_ROUNDING = 64 * EPS


@dataclass(frozen=True, eq=False)
class Trial:
    """A decision made on the scenarios `used`, with its cost in every scenario of the problem.

    Attributes
    ----------
    used : array of int
    decision : Decision
    costs : (M,) array
    tie : float
        A cost this near the cap is a tie. Too large a value only loosens a certificate.
    slack : float
        A cost further than this above the cap exceeds it. Too small a value only loosens one.
    """

    used: Indices
    decision: Any
    costs: Vector
    tie: float
    slack: float

    def ties(self) -> Indices:
        """The used scenarios whose cost is the cap, copies included."""
        return self.used[self.costs[self.used] >= self.decision.worst_cost - self.tie]

    def violators(self, among: Indices) -> Indices:
        """Those of `among` that exceed the cap, the worst first, and the earliest among equals."""
        above = among[self.costs[among] > self.decision.worst_cost + self.slack]
        return above[np.argsort(-self.costs[above], kind="stable")]

    def agrees_in_cost(self, other: "Trial") -> bool:
        """Whether this meets the scenarios that `other` used, at the same cap."""
        gap = abs(self.decision.worst_cost - other.decision.worst_cost)
        return gap <= self.tie + other.tie and not self.violators(other.used).size

    def agrees(self, other: "Trial") -> bool:
        """Whether this is the decision of `other`, in x as well as in g."""
        x, y = (np.asarray(trial.decision.x, dtype=float) for trial in (self, other))
        return self.agrees_in_cost(other) and largest(x - y) <= DOUBT * largest(y) + _ROUNDING


class Trials:
    """Runs a problem's cold solves, by `method` if one is given, and counts them."""

    def __init__(self, problem: ScenarioProblem, method: Any = None) -> None:
        if not getattr(method, "selects", True):
            raise ModelError(
                "a certificate needs the solution of least norm, which this method cannot vouch "
                "for; leave method out, or pass games.decentralized()"
            )
        self.problem, self.options = problem, {} if method is None else {"method": method}
        self.everything = np.arange(sample_count(problem))
        self.solves = 0

    def on(self, used: Indices) -> Trial:
        """Solve on the scenarios `used`, which are sorted and distinct."""
        whole = used.size == self.everything.size
        part = self.problem if whole else self.problem.subset(used)
        decision = part.solve(**self.options)
        self.solves += 1
        costs = costs_of(self.problem, decision)
        trial = Trial(used, decision, costs, *margins(part, decision, costs[used]))
        if costs[used].max() > decision.worst_cost + trial.tie:
            worst = used[costs[used].argmax()]
            raise ModelError(
                f"scenario {worst} costs {costs[worst]:.9g}, above the worst_cost "
                f"{decision.worst_cost:.9g} of a decision that was made with it; solve must meet "
                "all of its scenarios to within tie_tolerance"
            )
        return trial


def without(indices: Indices, removed: Indices) -> Indices:
    """`indices` less `removed`, in order and in linear time."""
    return indices[np.isin(indices, removed, invert=True, kind="table")]


def sample_count(problem: ScenarioProblem) -> int:
    """M, once `problem` is seen to follow the protocol."""
    needed = ("samples", "solve", "subset", "scenario_costs")
    if missing := [name for name in needed if not hasattr(problem, name)]:
        raise ModelError(
            f"{type(problem).__name__} is not a scenario problem: it lacks {', '.join(missing)}"
        )
    return as_count(problem.samples, "the number of scenarios")


def costs_of(problem: ScenarioProblem, decision: Any) -> Vector:
    """g(x*, θ_m), checked: a NaN would pass every comparison for a scenario that is met."""
    return as_vector(
        np.atleast_1d(problem.scenario_costs(decision)), "scenario_costs", problem.samples
    )


def margins(problem: ScenarioProblem, decision: Any, costs: Vector) -> tuple[float, float]:
    """The `tie` and the `slack` of a decision, from the problem that made it and its costs there.

    Scenarios that had no part in the decision must have none in these.
    """
    cap = as_number(decision.worst_cost, "worst_cost")
    near = costs[costs >= min(cap, costs.max()) - max(abs(cap), cap - np.median(costs))]
    rounding = _ROUNDING * max(largest(near), abs(cap))  # an outlier far below blurs nothing
    tie, slack = (_stated(problem, f"{kind}_tolerance", decision) for kind in ("tie", "excess"))
    slack = max((tie or 0.0) if slack is None else slack, rounding)
    tie = DOUBT * max(1.0, largest(costs), abs(cap)) if tie is None else max(tie, slack)
    # Where the solver overshot the cap in a scenario, a copy of that scenario is no violation.
    return tie, slack + float(np.clip(costs.max() - cap, 0, tie))


def _stated(problem: ScenarioProblem, member: str, decision: Any) -> float | None:
    value = ask(problem, member, decision)
    return None if value is None else as_number(value, member, least=0)
