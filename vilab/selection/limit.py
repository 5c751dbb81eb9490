"""The limit of a path x(ε) as ε → 0, from its points at ε, ε/r, ε/r², ..."""

from itertools import pairwise

import numpy as np

from vilab.core.arrays import Vector, largest

ROOTS = 1, 2, 3, 4, 5  # the path is a power series in one of these roots of ε
ORDER = 6


def extrapolate(points: list[Vector], ratio: float, length: Vector) -> tuple[Vector, float, int]:
    """Richardson's extrapolation, an estimate of its error in units of `length`, and the root.

    Once the path has reached its last face it is smooth in ε, or in a root of ε where F is flat at
    the solution, as x³ is at 0. Points from before that face spoil only the higher orders, and the
    order that is chosen is the one whose last two values agree best.
    """
    best, least, chosen, n = points[-1], np.inf, 1, len(length)
    for root in ROOTS if len(points) > 3 else ROOTS[:1]:
        column = points[-ORDER - 1 :]
        for order in range(1, len(column)):
            gain = ratio ** (order / root) - 1
            error = largest((column[-1] - column[-2])[:n] / length) * max(1, 1 / gain)
            column = [b + (b - a) / gain for a, b in pairwise(column)]
            if error < least:
                best, least, chosen = column[-1], error, root
    return best, least, chosen


def last_moves(points: list[Vector], length: Vector) -> tuple[float, float]:
    """The sizes of the last two moves, the earlier one first; NaN for one that was not made."""
    moves = [largest((b - a)[: len(length)] / length) for a, b in pairwise(points[-3:])]
    before, last = [np.nan, np.nan, *moves][-2:]
    return before, last


def snapped(limit: Vector, last: Vector, targets: list[Vector], within: Vector) -> Vector:
    """The limit, with exact values for the entries that the path is heading for a target with."""
    for target in targets:
        gap, before = np.abs(limit - target), np.abs(last - target)
        limit = np.where((gap <= within) & ((gap <= 0.05 * before) | (before == 0)), target, limit)
    return limit
