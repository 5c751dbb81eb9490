"""The limits that a point has reached."""

import numpy as np

from vilab.core.arrays import Mask, Vector, largest
from vilab.newton.constraints import Constraints


def reached(box: Constraints, x: Vector, tol: float) -> tuple[Mask, Mask]:
    """Which variables, and then rows, are at their lower limit, and which at their upper."""
    lower, upper = box.limits
    length = np.minimum(box.extent, largest(x))
    near = tol * np.concatenate([length, box.magnitudes(x).matvec(length + np.abs(x))])
    values = np.concatenate([x, box.values(x)])
    return values <= lower + near, values >= upper - near
