"""The finite limits of the variables and rows, as the interior-point method counts them."""

import numpy as np

from vilab.core.arrays import Indices, Mask, Vector


class Limits:
    """The finite limits of v = (x, rows) that leave room: the lower ones, then the upper ones.

    The gap of a limit is v − limit, so it is negative for an upper one. So is its multiplier, and
    one formula serves both sides.
    """

    def __init__(self, lower: Vector, upper: Vector) -> None:
        self.lower, self.upper, self.fixed = lower, upper, lower == upper
        low, high = ((has & ~self.fixed).nonzero()[0] for has in (lower > -np.inf, upper < np.inf))
        self.split, self.count = len(low), len(low) + len(high)
        self._sides = [
            (_selector(low), slice(self.split)),
            (_selector(high), slice(self.split, None)),
        ]

    def stop(self, move: Vector, which: Mask, share: float, gaps: Vector) -> None:
        """Set the entries of `move` that own the limits `which` to this share of their gaps."""
        for owners, side in self._sides:
            if len(at := which[side].nonzero()[0]):
                entries = at + owners.start if isinstance(owners, slice) else owners[at]
                move[entries] = share * gaps[side][at]

    def gaps(self, v: Vector) -> Vector:
        (low, _), (high, _) = self._sides
        return np.concatenate([v[low] - self.lower[low], v[high] - self.upper[high]])

    def apply(self, ufunc: np.ufunc, v: Vector, values: Vector) -> Vector:
        """ufunc(the limit's entry of v, its value), for each limit."""
        out = np.empty(self.count)
        for owners, side in self._sides:
            ufunc(v[owners], values[side], out=out[side])
        return out

    def added(self, v: Vector, values: Vector) -> Vector:
        """v, plus for each entry the values of its limits."""
        out = v.copy()
        for owners, side in self._sides:
            if isinstance(owners, slice):
                window = out[owners]
                window += values[side]
            else:
                out[owners] += values[side]
        return out

    def sides(self, reached: Mask) -> Vector:
        """−1 for each entry of v whose lower limit is `reached`, +1 for the upper, else 0."""
        signs = reached.astype(float)
        signs[: self.split] *= -1
        return self.added(np.zeros(len(self.lower)), signs)


def _selector(at: Indices) -> slice | Indices:
    """Sorted indices, as a slice if they are consecutive."""
    if len(at) and at[-1] - at[0] + 1 > len(at):
        return at
    return slice(at[0], at[-1] + 1) if len(at) else slice(0)
