"""Seeing from one factorisation that a solution is the only one."""

import numpy as np

from vilab.core.arrays import Vector, largest
from vilab.driver import Solution
from vilab.driver.system import system_of
from vilab.newton.residual import scatter
from vilab.newton.units import measure

WEAK = 1e-7  # a limit this near, or a push this small, as a share of its unit, is in doubt
SOFTNESS = 1e-10


def inspect(solution: Solution) -> tuple[bool, Vector]:
    """Whether a monotone problem's solution is unique if F has no kink there; the stiffnesses.

    If every limit is either clear or firmly pressed, all solutions nearby press the same ones, so a
    segment of solutions would make the KKT matrix of that face singular. The solutions form a
    convex set, so one that is isolated is unique.
    """
    system, x, n = system_of(solution.problem), solution.x, len(solution.x)
    box, multipliers = system.constraints, solution.row_multipliers
    lower, upper = box.limits
    known = multipliers is not None or not box.rows
    multipliers = np.zeros(len(lower) - n) if multipliers is None else multipliers
    J, A = system.linearize(x, multipliers), box.gradients(x)
    units = measure(box, x, solution.value, J)
    stiffness = units.stiffness[:n]
    v, fixed = np.concatenate([x, box.values(x)]), lower == upper
    push = system.push(solution.value, A, multipliers) / units.stiffness
    doubt = max(WEAK, 10 * solution.residual) * units.length
    reached, pressed = np.minimum(v - lower, upper - v) <= doubt, np.abs(push) > doubt
    if not known or ((reached != pressed) & ~fixed).any():
        return False, stiffness
    held, floor = reached | fixed, units.floor(SOFTNESS)
    solve = units.kkt.factor(J, floor[:n] / ~held[:n], A, floor[n:] / held[n:])
    # Only the softness resists a force along a flat direction, so this moves it by its length.
    move = solve(floor[:n] * units.length[:n] * scatter(n), np.zeros(len(v) - n))[0]
    move = solve(floor[:n] * move, np.zeros(len(v) - n))[0]
    return largest(move / units.length[:n]) < 1e-10, stiffness
