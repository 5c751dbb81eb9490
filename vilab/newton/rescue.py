"""What is tried when Newton's method alone has failed."""

from collections.abc import Generator

import numpy as np

from vilab.core.arrays import largest
from vilab.core.status import Halt, Status
from vilab.newton.active_set import active_set
from vilab.newton.diagnosis import has_no_solution, why_empty
from vilab.newton.guess import sides_at
from vilab.newton.strategy import newton, point_at, solve_system
from vilab.newton.system import Point, System, is_finite
from vilab.newton.units import measure


def rescue(system: System, start: Point) -> Generator[Point, None, None]:
    """Look for the reason of a failure; if there is none, try harder."""
    box = system.constraints
    if reason := why_empty(box):
        raise Halt(Status.EMPTY_SET, reason)
    if system.linear and not box.bounded and has_no_solution(system):
        raise Halt(Status.NO_SOLUTION, "F points out along a ray of the set, from every point")
    yield from proximal_steps(system, start)
    yield from restarts(system, start)


def proximal_steps(system: System, point: Point) -> Generator[Point, None, None]:
    """The proximal point method, which converges on every monotone problem with a solution.

    A large enough weight makes a subproblem easy, even where F is not monotone; that carries the
    iterates out of traps (Billups and Ferris, 1997). The weight falls as long as steps succeed.
    """
    box, n = system.constraints, len(point.x)
    units = measure(box, point.x, point.value, system.linearize(point.x, point.multipliers))
    weight, failures = 1.0, 0
    for _ in range(60):
        nearby = system.regularized(weight * units.stiffness[:n], point.x)
        found = solve_system(nearby, point, 1e-6, warm=True)
        if found is None:
            weight, failures = 8 * weight, failures + 1
            if failures > 12:
                return
            yield point._replace(settled=False)
            continue
        moved = largest(found.x - point.x)
        point = Point(found.x, system.F(found.x), found.multipliers, True)
        yield point
        yield from active_set(system, units, point, sides_at(system, point), 2)
        weight /= 3
        if moved <= 1e-14 * largest(point.x):
            return


def restarts(system: System, start: Point) -> Generator[Point, None, None]:
    """Newton's method from other points, the same ones each time; fewer for a large problem."""
    box, rng, n = system.constraints, np.random.default_rng(0), len(start.x)
    for attempt in range(min(30, 3000 // n)):
        reach = (np.abs(start.x) + (largest(start.x) or 1)) * 10.0 ** (attempt % 4 - 1)
        x = start.x + np.minimum(reach, box.extent) * rng.normal(size=n)
        x = np.where(
            x < box.lower, 2 * box.lower - x, np.where(x > box.upper, 2 * box.upper - x, x)
        )
        point = point_at(system, box.clip(x))
        if is_finite(point.value):
            yield from newton(system, point, warm=True)
