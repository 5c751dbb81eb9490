"""The first-order method that needs no settings."""

from collections.abc import Iterator

import numpy as np

from vilab.algorithms.acceleration import anderson
from vilab.algorithms.forward import extragradient
from vilab.core.arrays import Vector, largest
from vilab.core.status import Halt, Status
from vilab.driver import Step, View, algorithm
from vilab.newton.residual import scatter
from vilab.newton.system import is_finite


@algorithm(assumes=("monotone",))
def first_order(vi: View, x: Vector, *, memory: int = 10) -> Iterator[Step]:
    """Adaptive extragradient under Anderson acceleration, for any monotone or mixed VI.

    It needs no constant and no Jacobian, evaluates F only within X, and backs away from points
    where F is not finite.
    """
    vi = vi if isinstance(vi, View) else View(vi)
    x = _usable(vi, vi.X.project(x))
    yield from anderson(extragradient(step="adaptive"), memory=memory)(vi, x)


def _usable(vi: View, x: Vector) -> Vector:
    """x or, if F is not finite there, a point of X nearby where it is."""
    if is_finite(vi.F(x)):
        return x
    shake = (largest(x) or 1.0) * scatter(len(x))
    for share in 1, 1e-3, 1e3:
        ends = [vi.X.project(x + share * move) for move in (shake, -shake, np.abs(shake))]
        for point in np.mean([x, *ends], axis=0), *ends:
            if is_finite(vi.F(point)):
                return point
    raise Halt(Status.NON_FINITE, "F is not finite at the start, nor at points near it")
