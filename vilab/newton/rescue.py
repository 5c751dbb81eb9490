"""What is tried when Newton's method alone has failed."""

from collections.abc import Generator

import numpy as np

from vilab.core.arrays import largest
from vilab.core.status import Halt, Status
from vilab.newton.diagnosis import has_no_solution, why_empty
from vilab.newton.proximal import proximal_steps
from vilab.newton.strategy import newton, point_at
from vilab.newton.system import Point, System, is_finite


def rescue(system: System, start: Point) -> Generator[Point, None, None]:
    """Look for the reason of a failure; if there is none, try harder."""
    box = system.constraints
    if reason := why_empty(box):
        raise Halt(Status.EMPTY_SET, reason)
    if system.linear and not box.bounded and has_no_solution(system):
        raise Halt(Status.NO_SOLUTION, "F points out along a ray of the set, from every point")
    yield from proximal_steps(system, start)
    yield from restarts(system, start)


def restarts(system: System, start: Point) -> Generator[Point, None, None]:
    """Newton's method from other points, the same ones each time; fewer for a large problem."""
    box, rng, n = system.constraints, np.random.default_rng(0), len(start.x)
    for attempt in range(min(4 * n + 4, 30, 3000 // n)):
        reach = (np.abs(start.x) + (largest(start.x) or 1)) * 10.0 ** (attempt % 4 - 1)
        x = start.x + np.minimum(reach, box.extent) * rng.normal(size=n)
        x = np.where(
            x < box.lower, 2 * box.lower - x, np.where(x > box.upper, 2 * box.upper - x, x)
        )
        point = point_at(system, box.clip(x))
        if is_finite(point.value):
            yield from newton(system, point, warm=True)
