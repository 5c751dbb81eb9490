"""Derivatives of a callable, accurate enough to be the operator that a solver drives to zero."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vilab.core.arrays import EPS, Array, Vector, largest
from vilab.newton.constraints import Constraints

LEVELS, ORDER = 60, 8
FAINT = 1e-9  # a step that changes f by less than this share of it is lengthened


def slopes(f: Callable[[Vector], Any], x: Vector, box: Constraints, at: slice) -> Array:
    """The derivatives of f in the variables x[at], one a row. f is called within the bounds."""
    value = np.asarray(f(x.copy()), dtype=float)
    return np.array([_slope(f, x, value, box, j) for j in range(at.start, at.stop)])


def _slope(f: Callable[[Vector], Any], x: Vector, value: Array, box: Constraints, j: int) -> Array:
    """Ridders's method: shrink the step, and extrapolate to zero until rounding takes over."""
    step = 0.1 * max(abs(x[j]), 0.1 * min(box.extent[j], 1.0))
    down, up = x[j] - box.lower[j], box.upper[j] - x[j]
    central = min(down, up) > 1e-3 * step
    room = min(down, up) / 2 if central else max(down, up)
    sign = 1 if central or up >= down else -1
    step = sign * min(step, room)

    def at(shift: float) -> Array:
        moved = x.copy()
        moved[j] += shift
        return np.asarray(f(moved), dtype=float)

    def faint(shift: float) -> bool:
        return largest(at(shift) - value) < FAINT * largest(value)

    for _ in range(5):
        if not (0 < 100 * abs(step) <= room and faint(step) and (not central or faint(-step))):
            break
        step *= 100

    best, least = value * (np.nan if step else 0), np.inf
    row: list[Array] = []
    for _ in range(LEVELS):
        if not (step := (x[j] + step) - x[j]):
            break
        ahead, behind = at(step), at(-step) if central else value
        above, row = row[:ORDER], [(ahead - behind) / (step * (1 + central))]
        if not np.isfinite(row[0]).all():
            row, step = [], step / 16
            continue
        for order, earlier in enumerate(above, 1):
            row.append(row[-1] + (row[-1] - earlier) / (2 ** (order * (1 + central)) - 1))
            if (error := largest(row[-1] - earlier)) < least:
                best, least = row[-1], error
        if least <= 16 * EPS * (largest(ahead) + largest(behind)) / abs(step):
            break
        step /= 2
    return best
