"""Newton's method for a problem that has only a projection or a proximal map."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgesv

from vilab.algorithms.steps import natural_step, norm
from vilab.core.arrays import EPS, Vector
from vilab.core.differences import differences
from vilab.driver import Step, View, algorithm

ROUGH = 0.3  # a subproblem is solved once its error is this share of the proximal force
STEPS = 12  # Newton steps for one subproblem
SETBACKS = 24


class _Pair(NamedTuple):
    """A point of X, F there, and a normal vector of X (a subgradient, with a convex term)."""

    x: Vector
    value: Vector
    normal: Vector


@algorithm(assumes=("monotone",))
def semismooth_newton(vi: View, x: Vector) -> Iterator[Step]:
    """Proximal steps, each solved by Newton's method on Robinson's normal map (1992).

    The map takes z to F(x) + (z − x)/t, with x = P(z). It is differenced as a whole, so a step
    costs n projections, n evaluations of F, all within X, and a dense factorisation. In return,
    conditioning hardly matters. The proximal weight falls as long as subproblems are solved.
    """
    slope = 1 / natural_step(vi, x)
    pair = _pair(vi, x - vi.F(x) / slope, 1 / slope)
    weight, setbacks = 0.1 * slope, 0
    while setbacks < SETBACKS and weight > 1e2 * EPS * slope:
        # Whole steps leap over kinks at which a line search sticks, but may cycle: take turns.
        bold = setbacks % 2 == 0
        t = 1 / slope if bold else (weight * slope) ** -0.5
        found, steps = _proximal_step(vi, pair, weight, t, bold)
        if found is None:
            weight, setbacks = 3 * weight, setbacks + 1
        else:
            pair, weight = found, weight / (8 if steps <= 3 else 2)
        yield Step(pair.x, pair.value, settled=True)


def _pair(vi: View, z: Vector, t: float) -> _Pair:
    x = vi.backward(z, t)
    return _Pair(x, vi.F(x), (z - x) / t)


def _proximal_step(
    vi: View, start: _Pair, weight: float, t: float, bold: bool
) -> tuple[_Pair | None, int]:
    """A rough solution for F + weight·(· − start.x), if one is found, and the steps it took."""

    def error(pair: _Pair) -> Vector:
        return pair.value + pair.normal + weight * (pair.x - start.x)

    z, left = start.x + t * start.normal, error(start)
    for steps in range(1, STEPS + 1):
        move = dgesv(differences(lambda at: error(_pair(vi, at, t)), z), -left)[2]
        for halvings in range(12 if norm(move) < np.inf else 0):
            pair = _pair(vi, ahead := z + 0.5**halvings * move, t)
            if norm(error(pair)) < (np.inf if bold and steps <= STEPS // 2 else norm(left)):
                break
        else:
            break
        z, left = ahead, error(pair)
        if norm(left) <= ROUGH * weight * norm(pair.x - start.x):
            return pair, steps
    return None, STEPS
