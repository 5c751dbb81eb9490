"""The interior-point method, which is sure on monotone problems.

It need only find out which limits are reached: the active-set method then finishes.
"""

from collections.abc import Generator

import numpy as np

from vilab.newton.active_set import active_set
from vilab.newton.path import BOLD, BRISK, STEADY, Path
from vilab.newton.system import Point, System, is_finite
from vilab.newton.units import Units

SCALES = 1, 1e2, 1e4, 1e6
IDLE = 15  # this many steps without progress end a run


def interior_point(
    system: System, units: Units, start: Point, bold: bool
) -> Generator[Point, None, None]:
    """Yield the iterates, with those of the active-set method whenever it is worth a try.

    A start that is too large costs a few steps, but one that is too small makes them all short.
    So when the steps are short the method starts again, further from its limits.
    """
    if bold:
        yield from _follow(Path(system, units, BOLD if len(start.x) > 2000 else BRISK), start, 1)
    for scale in SCALES:
        if not (yield from _follow(Path(system, units, STEADY), start, scale)):
            return


def _follow(path: Path, start: Point, scale: float) -> Generator[Point, None, bool]:
    """Follow the path until it ends or stalls. Return True if it was given up for short steps."""
    now, due, careful, idle, pace = path.begin(start, scale), path.gait.due, False, 0, 0.0
    reached = np.zeros(path.limits.count, dtype=bool)
    least_mu, least_error = now.mu, now.error
    for count in range(300 if path.gait is STEADY else 60):
        step = path.direction(now, careful)
        new = path.advance(now, step, careful) if is_finite(step.dv) else None
        if new is None:
            if careful:
                break
            careful = True
            continue
        now, before, reached = new, reached, step.p < step.q  # the gap falls faster than z
        del step
        careful = now.alpha < 0.02 and not careful
        progress, pace = path.progress(now), max(now.alpha, 0.75 * pace)
        cramped = len(reached) and pace < (0.15 if count > 2 else 0.02)
        if cramped and progress > 1e-6 and scale != SCALES[-1]:
            return True
        idle = 0 if now.mu < 0.9 * least_mu or now.error < 0.9 * least_error else idle + 1
        least_mu, least_error = min(least_mu, now.mu), min(least_error, now.error)
        point = Point(now.v[: path.n], now.value, now.multipliers)
        few = max(0.01 * len(reached), min(0.06 * len(reached), 80)) + 2
        sure = progress <= due and np.count_nonzero(before != reached) <= few
        if sure or idle == IDLE:
            due = progress * (0.1 if progress > 1e-6 else 0.01)
            yield from active_set(path.system, path.units, point, path.limits.sides(reached), 2)
        if not now.value.any():  # with no force to balance, any point of the set will do
            point = point._replace(multipliers=0 * now.multipliers)
        yield point._replace(settled=progress < 1e-10)
        if idle == IDLE or 0 < now.mu < 1e-28 * path.first_mu:
            break
    return False
