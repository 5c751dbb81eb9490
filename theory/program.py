"""A scenario problem made from two functions."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from theory.columns import arranged, labels_of
from theory.protocol import Premises, ScenarioProblem
from vilab.core.arrays import Array, Indices, Vector, as_floats, as_number, as_vector
from vilab.core.errors import ModelError
from vilab.core.verdict import Verdict


@dataclass(frozen=True, eq=False)
class ProgramDecision:
    """A program's solution `x` on `scenarios`, and the level 0 that its constraints keep to."""

    x: Vector
    worst_cost: float = 0.0
    scenarios: Array | None = field(default=None, repr=False)


class ScenarioProgram(ScenarioProblem):
    """Your own solver for a problem with one constraint g(x, θ_m) ≤ 0 for each scenario.

    The certified risk is P{g(x*, θ) > 0}. For a worst-case cost, make its cap one of the variables.

    Parameters
    ----------
    scenarios : array
        The draws, along the first axis. If its columns have names, later tables go by them.
    solve : callable
        ``solve(scenarios)`` returns the vector x. It is deterministic, starts cold, and must cope
        with any subset of the scenarios, even one: bound the variables if need be.
    cost : callable
        ``cost(x, scenarios)`` returns g for each scenario. Join several constraints by their max.
    convex : bool
        Declares that the program is convex for every θ, and that its solution is unique or is
        chosen by a fixed convex rule, such as least norm. Otherwise Pick-to-Learn is used.
    variables : int, optional
        The length of x, for an a priori certificate.
    tolerance : float, optional
        A small number that exceeds the solver's error in g.

    Examples
    --------
    >>> from theory import certify
    >>> points = np.random.default_rng(0).normal(size=(500, 3))
    >>> box = ScenarioProgram(
    ...     points, solve=lambda p: abs(p).max(0), cost=lambda x, p: (abs(p) - x).max(1)
    ... )
    >>> certify(box).rule
    'pick_to_learn'
    """

    def __init__(
        self,
        scenarios: Any,
        solve: Callable[[Array], Any],
        cost: Callable[[Vector, Array], Any],
        *,
        convex: bool = False,
        variables: int | None = None,
        tolerance: float | None = None,
    ) -> None:
        self._labels = labels_of(scenarios)
        self.scenarios = _as_draws(arranged(scenarios, self._labels))
        self._solve, self._cost = solve, cost
        self._tolerance = None if tolerance is None else as_number(tolerance, "tolerance", least=0)
        status: Any = "proved" if convex else "unknown"
        potential = Verdict(status, declared=convex, claim="convex potential")
        self._premises = Premises(convex_potential=potential, variables=variables)

    @property
    def samples(self) -> int:
        return len(self.scenarios)

    def solve(self) -> ProgramDecision:
        x = as_vector(self._solve(self.scenarios), "the x that solve returned")
        return ProgramDecision(x, scenarios=self.scenarios)

    def subset(self, indices: Indices) -> "ScenarioProgram":
        return self.with_scenarios(self.scenarios[indices])

    def with_scenarios(self, scenarios: Any) -> "ScenarioProgram":
        other = copy(self)
        other.scenarios = _as_draws(arranged(scenarios, self._labels))
        if other.scenarios.shape[1:] != self.scenarios.shape[1:]:
            raise ModelError(
                f"a new scenario has shape {other.scenarios.shape[1:]}; "
                f"the program's have {self.scenarios.shape[1:]}"
            )
        return other

    def scenario_costs(self, decision: ProgramDecision) -> Vector:
        return self._cost(decision.x, self.scenarios)

    def premises(self) -> Premises:
        return self._premises

    def tie_tolerance(self, decision: ProgramDecision) -> float | None:
        return self._tolerance


def _as_draws(scenarios: Any) -> Array:
    draws = as_floats(scenarios, "scenarios")
    if not draws.ndim or not draws.size:
        raise ModelError(f"scenarios has shape {np.shape(draws)}; it needs a row for each draw")
    draws.flags.writeable = False
    return draws
