"""The social optimum, and the price of anarchy."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from vilab.algorithms import first_order
from vilab.core.arrays import Vector
from vilab.core.errors import ModelError, SolveError
from vilab.driver import VI
from vilab.solving import solve

if TYPE_CHECKING:
    from games.core.game import Game

STARTS = 6  # for a social cost that is not known to be convex
SLIDE = 60  # first-order steps from each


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

    convex = not game.model.may_jump() and check_monotone(problem.F, problem.X).status == "proved"

    def total(z: Vector) -> float:
        with np.errstate(all="ignore"):
            return float(np.nan_to_num(game.costs(z[: game.dim]).sum(), nan=np.inf))

    best = solve(problem).x if convex else _search(game, problem, total)
    x = best[: game.dim]
    return Optimum(x, game.layout.split(x), total(best), convex or None)


def _search(game: "Game", problem: VI, total: Callable[[Vector], float]) -> Vector:
    """The best point that several starts lead to."""
    starts = list(problem.X.sample(STARTS, seed=0))
    if (selfish := solve(game.vi, strict=False)).converged:
        starts.append(selfish.x)
    # Newton's method is drawn to maxima too, so each start is also taken downhill first.
    downhill = replace(first_order(), assumes=())
    slides = [solve(problem, downhill, z, strict=False, max_iter=SLIDE) for z in starts]
    starts += [slide.x for slide in slides if np.isfinite(slide.x).all()]
    found = [solve(problem, x0=z, strict=False, max_iter=500) for z in [None, *starts]]
    minima = [solution.x for solution in found if solution.converged]
    best = min(minima or starts, key=total)
    lowest = min(starts, key=total)
    if minima and total(lowest) >= total(best) - 1e-6 * abs(total(best)):
        return best
    if minima and np.isfinite([problem.X.bounds().lower, problem.X.bounds().upper]).all():
        return lowest
    raise SolveError(
        f"the social cost has no minimum in reach: it is down to {total(lowest):g} at a point that "
        "is not stationary; if it falls without end, bound the sets",
        slides[0],
    )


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
