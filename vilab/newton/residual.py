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

    def _change(self, x: Vector, value: Vector, moved: Vector) -> Vector:
        change = np.abs(self.F(moved) - value)
        return change / PROBE if is_finite(change) else np.zeros(len(x))

    def forces(
        self, x: Vector, value: Vector, length: Vector | float, pull: Vector | float = 0.0
    ) -> tuple[Vector, Vector]:
        """The force for each entry of F, and its rounding error. `pull` is |c′|ᵀ|λ|."""
        box, size = self.constraints, np.abs(value)
        along = self._change(x, value, box.clip(x * (1 - PROBE)))
        step = scatter(len(x)) * (PROBE * length)
        swing = np.maximum(along, self._change(x, value, inward(x, step, box.lower, box.upper)))
        terms = size + swing + pull
        net = max(size.max(), along.max())
        if swing.max() > 10 * net:  # terms cancel within F, which proves nothing if x is huge
            net = max(net, self._at_start)
            swing = np.minimum(swing, net)
        force = np.maximum(swing, FLAT * terms)
        noise = NOISE * terms
        if not box.bounded and largest(x) > 1e6 * largest(self.start) and self._at_start:
            net = max(net, self._at_start)
            force, noise = np.minimum(force, net), np.minimum(noise, 1e-4 * net)
        return force + TINY, noise

    def with_multipliers(self, x: Vector, value: Vector, multipliers: Vector) -> float:
        """The residual of the KKT conditions, each variable and each row in its own units."""
        box, n = self.constraints, len(x)
        length = np.abs(x)
        length += FLOOR * length.max() + TINY
        lower, upper = box.limits
        if not len(multipliers):
            force, noise = self.forces(x, value, length)
            return _natural(x, _beyond(value, noise) / force, length, lower, upper)
        A, sizes = box.gradients(x), box.magnitudes(x)
        reach, strength = sizes.matvec(length), np.abs(multipliers)
        work = max(float((strength * reach).max()), largest(value * length))
        pull = sizes.rmatvec(strength + FLOOR * work / np.maximum(reach, TINY) * (reach > TINY))
        force, noise = self.forces(x, value, length, pull)
        push = A.add_rmatvec(multipliers, value.copy())
        own = _natural(x, _beyond(push, noise) / force, length, lower[:n], upper[:n])
        rows = box.values(x)
        limit = np.minimum(np.maximum(rows, lower[n:]), upper[n:])
        span = np.maximum(np.abs(limit), FLAT * reach) + TINY
        sway = -multipliers * sizes.matvec(1 / force)
        slack = NOISE * reach
        return max(own, _natural(rows, sway, span, lower[n:], upper[n:], slack), key=_nan_wins)


def _nan_wins(residual: float) -> float:
    return np.inf if np.isnan(residual) else residual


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
