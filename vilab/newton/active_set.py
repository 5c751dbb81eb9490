"""Newton's method on a guess of which limits are reached, which it mends as it goes.

This is the primal-dual active-set method, or semismooth Newton (Hintermüller, Ito and Kunisch,
2002). From a good guess it lands on the solution to rounding, with exact zeros. From a poor one it
may wander, so it gives up early.
"""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from vilab.core.arrays import Mask, Vector, largest
from vilab.newton.system import Point, System, is_finite
from vilab.newton.units import Units

SOFTNESS = 1e-10  # the regularisation, as a share of the typical diagonal
SLACK = 1e-14  # a limit or a sign counts as broken only by this share of its unit


class Guess(NamedTuple):
    """Which variables and rows are at their lower limit, and which at their upper."""

    low: Mask
    high: Mask


def guess_at(system: System, units: Units, point: Point, warm: bool) -> Guess:
    """The limits that a short step along −push reaches; for a warm start, those it is at."""
    box, (x, value, multipliers, _) = system.constraints, point
    lower, upper = box.limits
    v = np.concatenate([x, box.values(x)])
    near = 1e-9 * np.concatenate([np.abs(x), box.magnitudes(x).matvec(np.abs(x))])
    if not warm or multipliers.any() or not len(multipliers):
        move = system.push(value, box.gradients(x), multipliers) / units.stiffness
        v -= (
            move
            if system.affine and not warm
            else np.minimum(np.maximum(move, -2 * near - 1e-300), 2 * near + 1e-300)
        )
    low = v <= lower + near
    return Guess(low, (v >= upper - near) & ~low)


def active_set(
    system: System, units: Units, point: Point, guess: Guess, patience: int
) -> Generator[Point, None, None]:
    """Yield a point for each factorisation, until `patience` of them have brought no progress."""
    box, n = system.constraints, len(point.x)
    lower, upper = box.limits
    fixed = lower == upper
    low, high = guess.low | fixed, guess.high & ~fixed
    floor = units.floor(SOFTNESS)
    x, multipliers = point.x, point.multipliers
    ahead = np.where(low[:n], box.lower, np.where(high[:n], box.upper, x))
    fewest, step, solve, misses = np.inf, np.inf, None, 0
    for _ in range(200):
        ahead, value = _finite_point(system, x, ahead)
        if value is None:
            return
        x, A, rows = ahead, box.gradients(ahead), box.values(ahead)
        if not system.linear:  # a step that was cut short has not reached its limits
            low[:n] &= x == box.lower
            high[:n] &= x == box.upper
        held = low | high
        multipliers = np.where(held[n:], multipliers, 0.0)
        if solve is None:
            J = system.linearize(x, multipliers)
            theta = np.where(held[:n], np.inf, floor[:n])
            solve = units.kkt.factor(J, theta, A, np.where(held[n:], floor[n:], np.inf))
        target = np.where(low[n:], lower[n:], np.where(high[n:], upper[n:], rows))
        dx, dy = solve(-A.add_rmatvec(multipliers, value.copy()), target - rows)
        if not (is_finite(dx) and is_finite(dy)):
            return
        multipliers = multipliers + dy
        v = np.concatenate([x + dx, rows + A.matvec(dx)])
        push = system.push(value + J.matvec(dx), A, multipliers) / units.stiffness
        slack = SLACK * np.minimum(
            units.length,
            np.abs(v) + np.abs(push) + largest(x) * units.length / units.length[:n].max(),
        )
        free = ~held
        flip_low = (free & (v < lower - slack)) | (low & (push < -slack) & ~fixed)
        flip_high = (free & (v > upper + slack)) | (high & (push > slack))
        low, high = low ^ flip_low, high ^ flip_high
        changes = np.count_nonzero(flip_low) + np.count_nonzero(flip_high)
        ahead = box.clip(v[:n])
        last, step = step, largest(dx) / (largest(ahead) or 1e-300)
        if changes:
            misses = misses + 1 if changes > 0.75 * fewest else misses
            fewest, step, solve = min(fewest, changes), np.inf, None
        elif step <= 1e-7 or (step > 0.3 * last and (system.linear or step < 1e-3)):
            ahead, value = _finite_point(system, x, ahead)
            if value is None:
                return
            yield Point(ahead, value, multipliers, True)
            misses += step > 0.9 * last or step == 0
            solve = solve if system.linear else None
        elif not system.linear and step > 1e-4:
            misses += step > 0.95 * last
            solve = None
        if misses >= patience:
            return
        if solve is None and step > 1e-7 and largest(dx) > 1e-9 * largest(x):
            yield Point(x, value, multipliers)


def _finite_point(system: System, x: Vector, ahead: Vector) -> tuple[Vector, Vector | None]:
    """The first point on the way back from `ahead` to x where F is finite, and F there."""
    for _ in range(30):
        value = system.F(ahead)
        if is_finite(value) and (
            system.constraints.linear or is_finite(system.constraints.values(ahead))
        ):
            return ahead, value
        ahead = system.constraints.clip(x + (ahead - x) / 2)
    return ahead, None
