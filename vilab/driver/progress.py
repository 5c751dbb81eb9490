"""Telling, long before the iteration limit, that a method will not get there."""

import math

import numpy as np

from vilab.core.arrays import EPS, Vector, largest
from vilab.core.status import Halt, Status

RUNAWAY = 1e30  # how many times larger than its first iterates any sequence may grow
BLOWUP = 1e6  # the same, for one whose residual grows too
FIRST_EPOCH = 250


class Watch:
    """Follows the tested iterates, and raises `Halt` if they diverge, stand still or go round.

    A flat residual alone proves nothing: a method may be crossing a plateau. So the run is cut
    into epochs that double in length, and an epoch is idle only if the residual did not fall and
    the iterates kept to the region of the epoch before.
    """

    def __init__(self, start: Vector) -> None:
        self.scale, self.size = largest(start), 0.0
        self._tests = self._moved_at = self._idle = 0
        self._least, self._last = np.inf, start
        self._end = FIRST_EPOCH
        self._logs: list[float] = []
        self._low = self._high = start
        self._before: tuple[float, Vector, Vector] | None = None

    def note_size(self, size: float) -> None:
        self._tests += 1
        self.size = size
        if self._tests <= 3 or not self.scale:
            self.scale = max(self.scale, size)
        if size > RUNAWAY * self.scale:
            raise Halt(Status.DIVERGED)

    @property
    def exploded(self) -> bool:
        return self.size > BLOWUP * self.scale

    def note(self, iteration: int, x: Vector, merit: float) -> None:
        """Take in an iterate, which must not change later, and a positive measure of its error."""
        self._least = min(self._least, merit)
        if self.exploded and merit > BLOWUP * self._least:
            raise Halt(Status.DIVERGED)
        if iteration < FIRST_EPOCH // 5 or largest(x - self._last) > 4 * EPS * self.size:
            self._moved_at, self._last = iteration, x
        elif iteration > 1.5 * self._moved_at + 50:
            raise Halt(Status.STALLED, "the iterates stand still")
        if iteration < FIRST_EPOCH // 2:
            return
        fresh = not self._logs
        self._low = x if fresh else np.minimum(self._low, x)
        self._high = x if fresh else np.maximum(self._high, x)
        self._logs.append(math.log(min(merit, 1e300)))
        if iteration >= self._end:
            self._close_epoch()

    def _close_epoch(self) -> None:
        level = sum(self._logs) / len(self._logs)
        if self._before is not None:
            earlier, low, high = self._before
            width = largest(high - low)
            beyond = max((self._high - high).max(), (low - self._low).max())
            same_region = beyond <= 0.25 * width <= 0.26 * largest(self._high - self._low)
            self._idle = self._idle + 1 if same_region and level > earlier - 0.02 else 0
        if self._idle >= 2:
            raise Halt(Status.STALLED, "the iterates go round without improving")
        self._before, self._logs, self._end = (level, self._low, self._high), [], 2 * self._end
