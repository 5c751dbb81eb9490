"""The stopping test: the natural residual x − P(x − F(x)), in the problem's own units.

Each entry of x is measured against a *length*, its own size. Each entry of F is measured against
a *force*: how much it changes when x changes by its own size. So the test does not depend on the
units of F, of x or of a row. What rounding alone explains is not counted.
"""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from vilab.core.arrays import EPS, Vector, largest
from vilab.core.differences import inward
from vilab.newton.constraints import Constraints
from vilab.newton.system import is_finite

PROBE = 1e-4  # the relative move with which a force is measured
FLOOR = 1e-6  # no length counts as less than this share of the longest
FLAT = 1e-5  # no force counts as less than this share of the terms that should cancel
NOISE = 16 * EPS
TINY = 1e-300


@cache
def _pattern() -> Vector:
    rng = np.random.default_rng(0)
    return rng.uniform(0.5, 1, 4099) * rng.choice([-1, 1], 4099)


def scatter(size: int) -> Vector:
    """Fixed numbers of mixed sign and size near 1, along which sums hardly ever cancel."""
    pattern = _pattern()
    return (pattern if size <= len(pattern) else np.tile(pattern, size // len(pattern) + 1))[:size]


class Gauge:
    """Measures how far points are from solving one problem.

    `start` is where the solve began. The size of F there limits how much an x that has run far
    away can inflate the forces.
    """

    def __init__(
        self,
        F: Callable[[Vector], Vector],
        constraints: Constraints,
        start: Vector,
        affine: bool = False,
    ) -> None:
        self.F, self.constraints, self.start, self.affine = F, constraints, start, affine

    @cached_property
    def _at_start(self) -> float:
        value = self.F(self.start)
        return largest(value) if is_finite(value) else 0.0

    def _change(self, value: Vector, moved: Vector) -> Vector:
        change = np.abs(self.F(moved) - value)
        return change / PROBE if is_finite(change) else np.zeros(len(value))

    def _swing(self, x: Vector, value: Vector, length: Vector) -> tuple[Vector, float]:
        """How much each entry of F changes when x moves by its length, and F's net size."""
        box = self.constraints
        shake = scatter(len(x)) * length * ((x != 0) | (box.lower != 0))  # a bound of 0 is exact
        along = self._change(value, box.clip(x * (1 - PROBE)))
        across = self._change(value, inward(x, PROBE * shake, box.lower, box.upper))
        if not self.affine:  # a probe may run up a wall, so a far shorter one limits its claim
            short = inward(x, PROBE**2 * (shake + 2 * x), box.lower, box.upper)
            steepest = self._change(value, short) * (10 / PROBE)
            for change in along, across:
                np.minimum(change, steepest, out=change)
        return np.maximum(along, across, out=across), max(largest(value), largest(along))

    def forces(
        self, x: Vector, value: Vector, length: Vector, pull: Vector | float, needed: float
    ) -> tuple[Vector, Vector]:
        """The force for each entry of F, and its rounding error.

        `pull` is |c′|ᵀ|λ|, and `needed` is a size of x that the constraints call for.
        """
        swing, net = self._swing(x, value, length)
        terms, most = np.abs(value) + swing + pull, largest(swing)
        if most > 10 * net:  # terms cancel within F, which proves nothing if x is huge
            np.minimum(swing, max(net, self._at_start), out=swing)
        # Multipliers that cancel each other prove nothing either.
        force = np.maximum(swing, FLAT * np.minimum(terms, 1e2 * (net + most) or np.inf), out=swing)
        noise, far, needed = NOISE * terms, largest(x), max(needed, largest(self.start))
        if far > 1e6 * needed and self._at_start:
            box = self.constraints
            needed = max(needed, largest(x[(x == box.lower) | (x == box.upper)]))
            natural = terms * max(self._at_start / (largest(terms) or 1), needed / far)
            force, noise = np.minimum(force, 1e2 * natural), np.minimum(noise, 1e-4 * natural)
        return force + TINY, noise

    def with_multipliers(self, x: Vector, value: Vector, multipliers: Vector) -> float:
        """The residual of the KKT conditions, each variable and each row in its own units."""
        box, n, size = self.constraints, len(x), largest(x)
        longest, floor = np.minimum(size or 1, box.extent), FLOOR if size else 0.0
        length = np.abs(x) + (floor * longest + TINY)
        if not len(multipliers):
            force, noise = self.forces(x, value, length, 0.0, 0.0)
            return _natural(x, _beyond(value, noise) / force, length, box.lower, box.upper)
        lower, upper = (limits[n:] for limits in box.limits)
        sizes, rows, strength = box.magnitudes(x), box.values(x), np.abs(multipliers)
        limit = np.minimum(np.maximum(rows, lower), upper)
        reach, range_ = sizes.matvec(np.abs(x)), sizes.matvec(longest) + TINY
        del longest
        work = max(largest(strength * reach), largest(value * x if size else value))
        counted = strength + FLOOR / FLAT * work / np.where(range_ > 1e-200, range_, np.inf)
        needed = size * min(largest(limit * (strength > 0) / range_), 1)
        pull = sizes.rmatvec(counted)
        if not box.linear:  # where a curve's slope vanishes, its curvature still holds x
            pull += FLOOR / FLAT * self._bend(x, multipliers)
        force, noise = self.forces(x, value, length, pull, needed)
        del pull
        push = _beyond(self._push(x, value, multipliers), noise) / force
        del noise
        own = _natural(x, push, length, box.lower, box.upper)
        span = np.maximum(np.maximum(np.abs(limit), 1e-3 * reach), floor * range_) + TINY
        sway, slack = -multipliers * sizes.matvec(1 / force), NOISE * reach
        theirs = _natural(rows, sway, span, lower, upper, slack)
        # With huge multipliers, rows that are missed only a little can still buy a lot.
        bought = strength.dot(np.abs(_beyond(rows - limit, slack)))
        worth = np.abs(value).dot(np.abs(x)) + 1e-3 * force.dot(length) + TINY
        return largest(np.array([own, theirs, bought / worth]))

    def _bend(self, x: Vector, multipliers: Vector) -> Vector:
        """How much c′ᵀλ changes when x moves by its largest entry."""
        box = self.constraints
        step = PROBE * np.minimum(largest(x), box.extent) * scatter(len(x))
        ends = x, inward(x, step, box.lower, box.upper)
        here, there = (box.gradients(end).rmatvec(multipliers) for end in ends)
        return np.nan_to_num(np.abs(there - here) / PROBE, posinf=0)

    def _push(self, x: Vector, value: Vector, multipliers: Vector) -> Vector:
        """F + c′ᵀλ. At the apex of a cone, only the part that would move x into it."""
        push = self.constraints.gradients(x).add_rmatvec(multipliers, value.copy())
        for group in self.constraints.rows:
            if group.cone and not x[group.columns].any():
                push[group.columns] = -group.cone(-push[group.columns])
        return push


def _beyond(push: Vector, noise: Vector) -> Vector:
    return push - np.minimum(np.maximum(push, -noise), noise)


def _natural(
    v: Vector,
    push: Vector,
    length: Vector,
    lower: Vector,
    upper: Vector,
    slack: Vector | None = None,
) -> float:
    """The largest entry of v − clip(v − push), in units of `length`. `push` has no units."""
    below, above = v - lower, v - upper
    if slack is not None:
        below, above = _beyond(below, slack), _beyond(above, slack)
    below /= length
    above /= length
    return max(largest(np.minimum(np.maximum(push, above, out=above), below, out=below)), EPS)
