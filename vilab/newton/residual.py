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
FLAT = 1e-3  # no force counts as less than this share of the terms that should cancel
NOISE = 16 * EPS
TINY = 1e-300


@cache
def _pattern() -> Vector:
    rng = np.random.default_rng(0)
    return rng.uniform(0.5, 1, 4099) * rng.choice([-1, 1], 4099)


def scatter(size: int) -> Vector:
    """Fixed numbers of mixed sign and size near 1, along which sums hardly ever cancel."""
    return _pattern()[:size] if size <= len(_pattern()) else np.resize(_pattern(), size)


class Gauge:
    """Measures how far points are from solving one problem.

    `start` is where the solve began. The size of F there limits how much an x that has run far
    away can inflate the forces.
    """

    def __init__(
        self, F: Callable[[Vector], Vector], constraints: Constraints, start: Vector
    ) -> None:
        self.F, self.constraints, self.start = F, constraints, start

    @cached_property
    def _at_start(self) -> float:
        value = self.F(self.start)
        return largest(value) if is_finite(value) else 0.0

    def _change(self, value: Vector, moved: Vector) -> Vector:
        change = np.abs(self.F(moved) - value)
        return change / PROBE if is_finite(change) else np.zeros(len(value))

    def forces(
        self,
        x: Vector,
        value: Vector,
        length: Vector | float,
        pull: Vector | float = 0.0,
        needed: float = 0.0,
    ) -> tuple[Vector, Vector]:
        """The force for each entry of F, and its rounding error.

        `pull` is |c′|ᵀ|λ|, and `needed` is a size of x that the constraints call for.
        """
        box, size = self.constraints, np.abs(value)
        along = self._change(value, box.clip(x * (1 - PROBE)))
        step = scatter(len(x)) * (PROBE * length)
        swing = np.maximum(along, self._change(value, inward(x, step, box.lower, box.upper)))
        terms = size + swing + pull
        net, most = max(size.max(), along.max()), swing.max()
        if most > 10 * net:  # terms cancel within F, which proves nothing if x is huge
            swing = np.minimum(swing, max(net, self._at_start))
        force, noise = (
            np.maximum(swing, FLAT * np.minimum(terms, 1e2 * (net + most) or np.inf)),
            NOISE * terms,
        )
        if not box.bounded and (far := largest(x)) > 1e6 * largest(self.start) and self._at_start:
            natural = max(self._at_start, terms.max() * max(needed, largest(self.start)) / far)
            force, noise = np.minimum(force, 1e2 * natural), np.minimum(noise, 1e-4 * natural)
        return force + TINY, noise

    def with_multipliers(self, x: Vector, value: Vector, multipliers: Vector) -> float:
        """The residual of the KKT conditions, each variable and each row in its own units."""
        box, n = self.constraints, len(x)
        size = np.abs(x)
        longest = np.minimum(size.max(), box.extent) + TINY
        length = size + FLOOR * longest
        lower, upper = box.limits
        if not len(multipliers):
            force, noise = self.forces(x, value, length)
            return _natural(x, _beyond(value, noise) / force, length, lower, upper)
        sizes, rows, strength = box.magnitudes(x), box.values(x), np.abs(multipliers)
        limit = np.minimum(np.maximum(rows, lower[n:]), upper[n:])
        reach, range_ = sizes.matvec(size), sizes.matvec(longest) + TINY
        work = np.abs(value) * size
        least = FLOOR / FLAT * max((strength * reach).max(), work.max()) / range_
        pull = sizes.rmatvec(strength + np.where(range_ > 1e-200, least, 0))
        needed = size.max() * (np.abs(limit) / range_).max(initial=0, where=strength > 0)
        force, noise = self.forces(x, value, length, pull, min(needed, size.max()))
        push = box.gradients(x).add_rmatvec(multipliers, value.copy())
        for group in box.rows:
            if group.cone and not x[group.columns].any():  # only what points into the cone counts
                push[group.columns] = -group.cone(-push[group.columns])
        own = _natural(x, _beyond(push, noise) / force, length, lower[:n], upper[:n])
        span = np.maximum(np.maximum(np.abs(limit), FLAT * reach), FLOOR * range_)
        sway, slack = -multipliers * sizes.matvec(1 / force), NOISE * reach
        theirs = _natural(rows, sway, span, lower[n:], upper[n:], slack)
        # With huge multipliers, rows that are missed only a little can still buy a lot.
        bought = strength.dot(np.abs(_beyond(rows - limit, slack))) / (
            FLAT * force.dot(length) + work.sum() + TINY
        )
        return float(np.max([own, theirs, bought]))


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
    return max(largest(np.minimum(np.maximum(push, above / length), below / length)), EPS)
