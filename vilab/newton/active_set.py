"""Newton's method on a guess of which limits are reached, which it mends as it goes.

This is the primal-dual active-set method, or semismooth Newton (Hintermüller, Ito and Kunisch,
2002). From a good guess it lands on the solution to rounding, with exact zeros. From a poor one it
may wander, so it gives up early.

A guess gives each variable and row a side: −1 at its lower limit, +1 at its upper, 0 between.
"""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from vilab.core.arrays import Indices, Vector, largest
from vilab.linalg import Matrix, Stack
from vilab.linalg.direct import Solver
from vilab.newton.system import Point, System, is_finite
from vilab.newton.units import Units

SOFTNESS = 1e-10  # the regularisation, as a share of the typical diagonal
SLACK = 1e-14  # a limit or a sign counts as broken only by this share of its unit


def active_set(
    system: System, units: Units, point: Point, sides: Vector, patience: int
) -> Generator[Point, None, None]:
    """Yield a point for each factorisation, until `patience` of them have brought no progress."""
    box, n = system.constraints, len(point.x)
    if not box.linear:
        system = replace(system, constraints=(box := box.at_apexes(sides)))
    lower, upper = box.limits
    fixed = lower == upper
    sides[fixed] = 0
    x, multipliers = point.x, point.multipliers
    ahead = box.clip(x + sides[:n] * 1e300)
    fewest, step, solve, misses = np.inf, np.inf, None, 0
    force, far = np.inf, 1e4 * max(1, largest(x / units.length[:n]))
    for _ in range(200):
        x, value = _finite_point(system, x, ahead)
        if value is None:
            return
        if x is not ahead:  # the step was cut short, before it reached its limits
            sides[:n] *= (x == box.lower) | (x == box.upper)
        A, rows = box.gradients(x), box.values(x)
        if solve is None:
            held = (sides != 0) | fixed
            multipliers = multipliers * held[n:]
            J = system.linearize(x, multipliers)
            solve, target = on_face(system, units, J, A, sides, held)
        pull = A.add_rmatvec(multipliers, value.copy())
        dx, dy = solve(np.negative(pull, out=pull), target - rows)
        multipliers = multipliers + dy
        v = np.concatenate([x + dx, rows + A.matvec(dx)])
        push = system.push(value + J.matvec(dx), A, multipliers)
        if not is_finite(push):
            return
        flips = mend(system, units, v, push, sides, held)
        ahead = box.clip(v[:n])
        distance = largest(dx)
        last, step = step, distance / (largest(ahead) or 1e-300)
        moved, wide = step > 1e-7, step > 0.4 and distance > largest(x)
        if step > 1e-3 and not (len(flips) or system.linear):
            force, before = largest(pull * ~held[:n] / np.sqrt(units.stiffness[:n])), force
        del pull, dx, v, push
        if wide and ((x.any() and not box.linear) or largest(ahead / units.length[:n]) > far):
            return  # too far to trust the curves' tangents, or off along a singular direction
        if len(flips) and step < 1e-9:  # a degenerate point, whose broken signs may be noise
            yield Point(x, value, multipliers, True)
        if len(flips):
            wild = len(flips) > 2 * fewest + 2 or (len(flips) > 10 and step > 2)
            misses += 2 if wild else len(flips) > 0.75 * fewest
            fewest, step, solve = min(fewest, len(flips)), np.inf, None
        elif not moved or (step > 0.3 * last and (system.linear or step < 1e-3)):
            ahead, value = _finite_point(system, x, ahead)
            if value is None:
                return
            yield Point(ahead, value, multipliers, True)
            misses += step > 0.9 * last or step == 0
            moved, solve = False, solve if system.linear else None
        elif not system.linear and step > 1e-3:
            misses += step > 0.95 * last and force > 0.9 * before
            solve = None
        if misses >= patience:
            return
        if solve is None and moved:
            yield Point(x, value, multipliers)


def on_face(
    system: System, units: Units, J: Matrix, A: Stack, sides: Vector, held: np.ndarray
) -> tuple[Solver, Vector]:
    """The solver of Newton's system on a face, and the values at which its rows are held."""
    (lower, upper), n, floor = system.constraints.limits, J.shape[0], units.floor(SOFTNESS)
    solve = units.kkt.factor(J, floor[:n] / ~held[:n], A, floor[n:] / held[n:])
    return solve, np.where(held[n:], np.where(sides[n:] > 0, upper[n:], lower[n:]), 0)


def mend(
    system: System, units: Units, v: Vector, push: Vector, sides: Vector, held: np.ndarray
) -> Indices:
    """Flip the `sides` that a step to v has shown to be wrong, and say which they are."""
    flips, lower = _broken(system, units, v, push, sides, held), system.constraints.limits[0]
    sides[flips] = np.where(held[flips], 0, np.where(v[flips] < lower[flips], -1, 1))
    return flips


def _broken(
    system: System, units: Units, v: Vector, push: Vector, sides: Vector, held: np.ndarray
) -> Indices:
    """The free entries that are past a limit, and the held ones that push pulls off theirs."""
    lower, upper = system.constraints.limits
    at = ((((v < lower) | (v > upper)) & ~held) | (sides * push > 0)).nonzero()[0]
    if not len(at):
        return at
    past = np.maximum(lower[at] - v[at], v[at] - upper[at])
    excess = np.where(held[at], np.abs(push[at]) / units.stiffness[at], past)
    return at[excess > SLACK * min(1, largest(v / units.length)) * units.length[at]]


def _finite_point(system: System, x: Vector, ahead: Vector) -> tuple[Vector, Vector | None]:
    """The first point on the way back from `ahead` to x where all is finite, and F there."""
    box = system.constraints
    for _ in range(30):
        value = system.F(ahead)
        if is_finite(value) and (box.linear or is_finite(box.values(ahead))):
            return ahead, value
        ahead = box.clip(x + (ahead - x) / 2)
    return ahead, None
