"""How ``theory`` sees a scenario problem."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

from vilab.core.arrays import Indices, Mask, Vector
from vilab.core.verdict import Verdict

_UNKNOWN = Verdict("unknown", claim="premise")


class Decision(Protocol):
    """What a scenario problem's ``solve`` returns: the pair (x*, γ*).

    It may also have ``weights``, one multiplier for each scenario, which saves solves, and
    ``residual``, which the certificate reports.
    """

    @property
    def x(self) -> Vector:
        """The flat vector x*."""

    @property
    def worst_cost(self) -> float:
        """The level γ* that no scenario's cost exceeds; 0 for constraints g(x, θ) ≤ 0."""


@dataclass(frozen=True)
class Premises:
    """What is known of a scenario problem for **every** θ that could be drawn.

    Nothing here may be inferred from the scenarios at hand: these facts choose the rule, and the
    rule must be fixed before the scenarios are seen.

    Attributes
    ----------
    monotone : Verdict
        F + ∇g(·, θ) is monotone for every θ, and ``solve`` returns the least-norm solution.
    regular : Verdict
        F + ∇g(·, θ) is strictly monotone for every θ; or the problem is a convex program (a convex
        potential game is one) whose ``solve`` breaks ties by a fixed convex rule, as least norm is.
    players_convex : Verdict
        Each player's cost is convex in the player's own variables, so that a solution is a Nash
        equilibrium. Leave it unknown in a problem that is not a game.
    convex_potential : Verdict
        The problem is such a convex program. It implies `regular`.
    players : int
        N.
    variables : int or None
        The length of x, which is nN.
    aggregate : int or None
        n, if g sees x only through a linear aggregate in Rⁿ that does not depend on θ.
    """

    monotone: Verdict = _UNKNOWN
    regular: Verdict = _UNKNOWN
    players_convex: Verdict = _UNKNOWN
    convex_potential: Verdict = _UNKNOWN
    players: int = 1
    variables: int | None = None
    aggregate: int | None = None


class ScenarioProblem(Protocol):
    """A decision made from M independent draws θ_m, each with a cost g(x, θ_m).

    Four members are needed: `samples`, `solve`, `subset` and `scenario_costs`. The others buy a
    tighter certificate or a validation, and may be left out whether or not you subclass this.
    """

    @property
    @abstractmethod
    def samples(self) -> int:
        """M, the number of draws, copies included."""

    @abstractmethod
    def solve(self) -> Decision:
        """Solve from a cold start, deterministically, or raise."""

    @abstractmethod
    def subset(self, indices: Indices) -> "ScenarioProblem":
        """The same problem on the scenarios `indices`: sorted, distinct and never empty."""

    @abstractmethod
    def scenario_costs(self, decision: Any) -> Vector:
        """g(x*, θ_m) for this problem's scenarios. `decision` may come from other scenarios."""

    def premises(self) -> Premises:
        """What is proved or declared about the problem. By default, nothing."""
        return Premises()

    def tie_tolerance(self, decision: Any) -> float | None:
        """A number in the units of g that exceeds the solver's error in g, and is otherwise small.

        It must not vanish when all costs do. With None, whatever is in doubt is counted in.
        """
        return None

    def excess_tolerance(self, decision: Any) -> float | None:
        """How far above the cap a cost may be and still count as meeting it.

        Where a generous `tie_tolerance` only loosens a certificate, a generous value here hides
        violations. With None it is `tie_tolerance`; without that too, it is rounding alone.
        """
        return None

    def with_scenarios(self, scenarios: Any) -> "ScenarioProblem":
        """The same problem on other draws. Validation calls it for each batch, so keep it cheap."""
        raise NotImplementedError(f"{type(self).__name__} needs with_scenarios to take fresh draws")

    def is_equilibrium(self, decision: Any) -> Mask | None:
        """For each θ_m, whether x* is an equilibrium of the game that has θ_m as its only scenario.

        That is, whether x* solves VI(F + ∇g(·, θ_m), X). A fresh draw with g(x*, θ) ≤ γ* never
        upsets x*, and one above γ* is the only active scenario near x*. So this decides V, and it
        is asked only of the few draws above γ*. With None, V is not measured.
        """
        return None


def ask(problem: ScenarioProblem, member: str, *arguments: Any) -> Any:
    """Call an optional member of the protocol, or its default if `problem` lacks it."""
    if hasattr(problem, member):
        return getattr(problem, member)(*arguments)
    return getattr(ScenarioProblem, member)(problem, *arguments)
