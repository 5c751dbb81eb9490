"""What each player sees of the others, s = W x, and the Jacobians that this gives.

Values are held as arrays of shape (N or 1, n). Derivatives are held as (N or 1, n) if the slots
do not interact, and else as (N or 1, n, n). An axis of length 1 is the same for all players.
"""

from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from vilab.core.arrays import Array, Vector
from vilab.linalg import Batch, Dense, Diagonal, LowRank, Matrix, Sparse, Stack, Summation


def by_player(blocks: Array, count: int) -> Matrix:
    """The block-diagonal matrix of the players' derivatives."""
    if blocks.ndim == 3:
        return Batch(blocks, count)
    return Diagonal(np.broadcast_to(blocks, (count, blocks.shape[1])).ravel())


class Mixing(Protocol):
    """The matrix W. `own` is its diagonal, of shape (N or 1, 1)."""

    own: Array

    def seen(self, x: Vector) -> Array:
        """W x."""

    def back(self, values: Array) -> Vector:
        """Wᵀ values."""

    def given(self, lower: Array, upper: Array, apart: bool) -> list[Array]:
        """Bounds on W x for each player, from those on x; if `apart`, without its own term."""

    def jacobian(self, local: Array, U: Array) -> Matrix:
        """local + U W."""

    def hessian(self, local: Array, U: Array, Q: Array) -> Matrix:
        """local + U W + Wᵀ Uᵀ + Wᵀ Q W."""


class Total:
    """Everyone sees the same sum Σ w_j x_j, so the Jacobian is block-diagonal plus low rank."""

    def __init__(self, count: int, width: int, weights: Array) -> None:
        self.count, self.width, self.own = count, width, weights
        self.matrix = Summation(count, width, None if (weights == 1).all() else weights)

    def seen(self, x: Vector) -> Array:
        return self.matrix.matvec(x)[None]

    def back(self, values: Array) -> Vector:
        return self.matrix.rmatvec(self._sum(values))

    def given(self, lower: Array, upper: Array, apart: bool) -> list[Array]:
        ends = []
        for near, far in (lower, upper), (upper, lower):
            terms = self.own * np.where(self.own > 0, near, np.where(self.own < 0, far, 0))
            before, after = np.zeros_like(terms), np.zeros_like(terms)
            before[1:], after[:-1] = terms[:-1].cumsum(0), terms[:0:-1].cumsum(0)[::-1]
            ends.append(before + after + (0 if apart else terms))
        return ends

    def _sum(self, values: Array) -> Array:
        return values.sum(axis=0) * (self.count // len(values))

    def _square(self, block: Array) -> Array:
        return block if block.ndim == 2 else np.diag(block)

    def _low_rank(self, local: Array, U: Array, Q: Array | None) -> Matrix:
        n, own = self.width, by_player(local, self.count)
        inner = np.zeros((n, n)) if Q is None else self._square(self._sum(Q))
        if len(U) == len(self.own) == 1 and self.own.any():  # the sum is then the only port
            core = self._square(U[0]) / self.own.item()
            return LowRank(own, self.matrix, core if Q is None else core + core.T + inner)
        if U.ndim == 2:
            port: Matrix = Summation(self.count, n, U)
        else:
            port = Dense(np.broadcast_to(U, (self.count, n, n)).reshape(-1, n).T)
        core = np.eye(2 * n, k=-n) if Q is None else np.eye(2 * n, k=-n) + np.eye(2 * n, k=n)
        core[:n, :n] = inner
        return LowRank(own, Stack([(0, self.matrix), (0, port)], own.shape[1]), core)

    def jacobian(self, local: Array, U: Array) -> Matrix:
        return self._low_rank(local, U, None)

    def hessian(self, local: Array, U: Array, Q: Array) -> Matrix:
        return self._low_rank(local, U, Q)


class Neighbours:
    """Player i sees Σ_j A_ij x_j, so the Jacobian is as sparse as A."""

    def __init__(self, adjacency: sp.csr_array, width: int) -> None:
        self.count, self.width = adjacency.shape[0], width
        self.W = sp.csr_array(sp.kron(adjacency, sp.eye_array(width), format="csr"))
        loops = adjacency.diagonal()
        self.own = loops[:, None] if loops.any() else np.zeros((1, 1))

    def seen(self, x: Vector) -> Array:
        return (self.W @ x).reshape(self.count, self.width)

    def back(self, values: Array) -> Vector:
        return np.broadcast_to(values, (self.count, self.width)).ravel() @ self.W

    def given(self, lower: Array, upper: Array, apart: bool) -> list[Array]:
        W = self.W - sp.diags_array(self.W.diagonal() * apart)
        up, down = W.maximum(0), W.minimum(0)
        up.eliminate_zeros()
        down.eliminate_zeros()
        pairs = (lower, upper), (upper, lower)
        return [(up @ near.ravel() + down @ far.ravel()).reshape(near.shape) for near, far in pairs]

    def _sparse(self, blocks: Array) -> Any:
        return by_player(blocks, self.count).tosparse()

    def jacobian(self, local: Array, U: Array) -> Matrix:
        return Sparse(self._sparse(local) + self._sparse(U) @ self.W)

    def hessian(self, local: Array, U: Array, Q: Array) -> Matrix:
        cross = self._sparse(U) @ self.W
        return Sparse(self._sparse(local) + cross + cross.T + self.W.T @ self._sparse(Q) @ self.W)
