"""The social optimum, and the price of anarchy."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from vilab.core.arrays import Vector
from vilab.core.errors import ModelError, SolveError
from vilab.driver import VI
from vilab.solving import solve

if TYPE_CHECKING:
    from games.core.game import Game

STARTS = 6  # for a social cost that is not known to be convex


@dataclass(frozen=True, eq=False)
class Optimum:
    """What a planner would choose for all the players.

    Attributes
    ----------
    x, strategies
        As in an equilibrium.
    cost : float
        The sum of the players' costs.
    is_global : True or None
        True if that sum is shown to be convex. Otherwise this is the best of several searches.
    """

    x: Vector
    strategies: Any = field(repr=False)
    cost: float
    is_global: bool | None


def social_optimum(game: "Game", problem: VI) -> Optimum:
    """Minimise the sum of the costs, whose optimality conditions are `problem`."""
    from vilab.verify import check_monotone

    convex = check_monotone(problem.F, problem.X).status == "proved"
    if convex:
        points = [solve(problem).x]
    else:
        starts: list[Any] = [None, *problem.X.sample(STARTS, seed=0)]
        if (selfish := solve(game.vi, strict=False)).converged:
            starts.append(selfish.x)
        found = [solve(problem, x0=start, strict=False, max_iter=500) for start in starts]
        if not any(solution.converged for solution in found):
            raise SolveError(
                f"the social cost has no minimum in reach: {found[0].message}", found[0]
            )
        points = [solution.x for solution in found if solution.converged] + starts[1:]
    points = [point[: game.dim] for point in points]
    with np.errstate(all="ignore"):
        totals = [float(game.costs(point).sum()) for point in points]
    best = int(np.nanargmin(totals))
    return Optimum(points[best], game.layout.split(points[best]), totals[best], convex or None)


def price_of_anarchy(selfish: float, best: float) -> float:
    """How many times worse the total cost `selfish` is than `best`. Negative costs are gains."""
    if selfish == best:
        return 1.0
    if best > 0 or selfish < 0:
        return selfish / best if best > 0 else best / selfish
    raise ModelError(
        f"the total cost is {selfish:g} at the equilibrium and {best:g} at the optimum; a ratio "
        "needs two costs or two gains, so take the difference from game.social_optimum().cost"
    )
