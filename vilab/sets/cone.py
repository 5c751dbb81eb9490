"""The second-order cone."""

import numpy as np

from vilab.core.arrays import Vector, as_count
from vilab.linalg import Batch, Diagonal, LowRank, Matrix
from vilab.linalg.matrix import Dense
from vilab.newton.constraints import Constraints, Rows
from vilab.sets.base import Set


class SecondOrderCone(Set):
    """The set of (t, u) in R^n with |u| ≤ t; t is the first variable.

    Newton's method sees it as t ≥ 0 and |u|²/t − t ≤ 0, which is smooth and convex for t > 0.

    Examples
    --------
    >>> SecondOrderCone(3).project([0, 6, 8])
    array([5., 3., 4.])
    """

    constraints: Constraints

    def __init__(self, n: int) -> None:
        self.dim = as_count(n, "n", least=2)
        lower = np.full(n, -np.inf)
        lower[0] = 0
        rows = Rows("cone", self, np.array([-np.inf]), np.zeros(1), cone=self.nearest)
        self.constraints = Constraints.of_bounds(lower, np.full(n, np.inf), rows)

    def _slope(self, x: Vector) -> Vector:
        """u/t, taken as 0 at the apex."""
        return x[1:] / x[0] if x.any() else x[1:]

    def values(self, x: Vector) -> Vector:
        return np.array([self._slope(x) @ x[1:] - x[0]])

    def gradients(self, x: Vector) -> Matrix:
        slope = self._slope(x)
        return Batch(np.concatenate([[-1 - slope @ slope], 2 * slope])[None, None])

    def hessian(self, x: Vector, weights: Vector) -> Matrix:
        slope = self._slope(x)
        scale = 2 * weights[0] / x[0] if weights[0] else 0.0
        diagonal = np.concatenate([[slope @ slope], np.ones(self.dim - 1)])
        ports = np.array([np.eye(1, self.dim)[0], np.concatenate([[0], slope])])
        return LowRank(Diagonal(scale * diagonal), Dense(ports), scale * (np.eye(2) - 1))

    def nearest(self, x: Vector) -> Vector:
        t, size = x[0], float(np.hypot.reduce(np.abs(x[1:])))
        if size <= abs(t):
            return x.copy() if t > 0 else np.zeros(self.dim)
        return (t + size) / 2 * np.concatenate([[1], x[1:] / size])
