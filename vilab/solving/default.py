"""The method that `solve` uses when none is given."""

from collections.abc import Iterator

import numpy as np

from vilab.core.arrays import Vector, largest
from vilab.core.status import Halt, Status
from vilab.driver import VI, Step, algorithm
from vilab.driver.system import system_of
from vilab.newton.rescue import rescue
from vilab.newton.strategy import newton, point_at
from vilab.newton.system import Point, System, is_finite


@algorithm
def default(
    vi: VI, x: Vector, *, warm: bool = False, multipliers: Vector | None = None
) -> Iterator[Step]:
    """Newton's method."""
    system = system_of(vi)
    start = _usable_start(system, x)
    if multipliers is not None:
        start = start._replace(multipliers=multipliers)
    for point in newton(system, start, warm):
        yield Step(*point)
    for point in rescue(system, start):
        yield Step(*point)


def _usable_start(system: System, x: Vector) -> Point:
    """x, or if F is not defined there, a point further inside the bounds where it is."""
    box = system.constraints
    for share in 0, 1, 1e-3, 1e3:
        room = np.minimum(share * (largest(x) or 1), box.extent / 4) if share else 0
        moved = x + room * np.sign(box.upper - x) if share else x
        point = point_at(system, np.minimum(moved, box.upper - room) if share else x)
        if is_finite(point.value) and (box.linear or is_finite(box.values(point.x))):
            return point
    raise Halt(Status.NON_FINITE, "F is not finite at the start, nor at points near it")
