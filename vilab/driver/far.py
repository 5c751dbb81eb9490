"""Points so far out that their residual is small, though they solve nothing."""

import numpy as np

from vilab.core.arrays import EPS, Mask, Vector, largest
from vilab.driver.problem import VI
from vilab.driver.scales import PROBE, Ruler
from vilab.newton.residual import scatter

TINY = 1e-150
FADED = 1e-280  # a force this small is about to underflow, and can no longer be measured


def has_faded(ruler: Ruler, x: Vector, rows: Mask) -> bool:
    """Whether one of these rows is zero only by underflow, as −exp(−x) is far out.

    On the way to x such a row passes through the smallest floats; a true zero is not so.
    """
    if not rows.any():
        return False
    near = ruler.anchor
    rows = rows & (np.abs(ruler.F(near)) > TINY)
    for _ in range(50 if rows.any() else 0):
        sizes = np.abs(ruler.F(middle := (near + x) / 2)[rows])
        if ((sizes > 0) & (sizes < FADED)).any():
            return True
        near, x = (middle, x) if sizes.any() else (near, middle)
    return False


def has_run_away(problem: VI, ruler: Ruler, x: Vector, value: Vector) -> bool:
    """Whether x is far out on a ray, and the force that drove it there is not seen to be spent.

    Beside the huge forces across such a ray, the one along it looks like nothing.
    """
    anchor = ruler.anchor
    ray, first = x - anchor, ruler.F(anchor)
    if not (drive := -first.dot(ray)) > 1e-10 * largest(first) * largest(ray):
        return False
    shaken = x + PROBE * (problem.X.project(x + x * scatter(len(x))) - x)
    rounding = EPS / PROBE * np.abs(ruler.F(shaken) - value).dot(np.abs(ray))
    step = PROBE * ray.dot(ray) / drive
    left = (problem.backward(x - step * value, step) - x).dot(ray) / step
    return bool(left + rounding > 0.1 * drive)
