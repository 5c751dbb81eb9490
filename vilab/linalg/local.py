"""The KKT system of one segment of variables with its own rows, such as all the players'.

Besides solving, a segment tells how it responds through ports: with K its KKT matrix,
`response(V, U)` is V K⁻¹ Uᵀ. That is a sum over the players, of a size that does not grow with them.
"""

from typing import Protocol

import numpy as np

from vilab.core.arrays import Array, Vector
from vilab.linalg.batched import Batch, Summation
from vilab.linalg.direct import Solver
from vilab.linalg.matrix import Dense, Matrix


class Local(Protocol):
    def solve(self, rx: Vector, ry: Vector) -> tuple[Vector, Vector]: ...

    def response(self, V: Matrix, U: Matrix) -> Array: ...


class Factored:
    """Any segment, through a direct solver."""

    def __init__(self, solve: Solver, rows: int) -> None:
        self.solve, self._still = solve, np.zeros(rows)
        self._moves: dict[int, Array] = {}

    def response(self, V: Matrix, U: Matrix) -> Array:
        if id(U) not in self._moves:
            self._moves[id(U)] = np.array([self.solve(u, self._still)[0] for u in U.toarray()])
        return V @ self._moves[id(U)].T


class DiagonalPlayers:
    """Players with a diagonal block each, whose k rows each are eliminated one after another.

    With W the inverse diagonal, K⁻¹ = W − Σ_j u_j u_jᵀ / s_j for each player. `rows` has shape
    (players or 1, k, width), and δ and the multipliers run player by player.
    """

    def __init__(self, pivots: Vector, rows: Array | None, delta: Vector) -> None:
        self.inverse = np.reciprocal(pivots, out=pivots)
        self.steps: list[tuple[Array, Array, Vector]] = []
        if rows is None:
            return
        _, k, width = rows.shape
        for j in range(k):
            a = rows[0, j] if len(rows) == 1 else rows[:, j]
            u = self.inverse.reshape(-1, width)
            if a.ndim > 1 or (a != 1).any():
                u = u * a
            for b, earlier, weight in self.steps:
                u = u - earlier * (_dots(u, b) * weight)[:, None]
            self.steps.append((a, u, 1 / (_dots(u, a) + delta[j::k])))

    def solve(self, rx: Vector, ry: Vector) -> tuple[Vector, Vector]:
        dx, k = self.inverse * rx, len(self.steps)
        dy = np.empty(len(ry))
        for j, (a, u, weight) in enumerate(self.steps):
            players = dx.reshape(u.shape)
            dy[j::k] = force = (_dots(players, a) - ry[j::k]) * weight
            players -= u * force[:, None]
        for j in range(k - 2, -1, -1):
            _, u, weight = self.steps[j]
            for later in range(j + 1, k):
                dy[j::k] -= weight * _dots(u, self.steps[later][0]) * dy[later::k]
        return dx, dy

    def response(self, V: Matrix, U: Matrix) -> Array:
        total = _gram(V, self.inverse, U)
        for _, u, weight in self.steps:
            seen = _by_player(V, u)
            total -= (seen.T * weight).dot(seen if U is V else _by_player(U, u))
        return total


class BlockPlayers:
    """Players with a small dense block each, inverted together with their rows."""

    def __init__(self, blocks: Batch, theta: Vector, rows: Array | None, delta: Vector) -> None:
        self.count, self.width = count, width = blocks.count, blocks.width
        diagonal = np.concatenate([theta.reshape(count, width), -delta.reshape(count, -1)], axis=1)
        size = diagonal.shape[1]
        matrix = np.zeros((count, size, size))
        matrix[:, :width, :width] = blocks.blocks
        if rows is not None:
            matrix[:, width:, :width], matrix[:, :width, width:] = rows, rows.transpose(0, 2, 1)
        live = np.isfinite(diagonal)
        both = live[:, :, None] & live[:, None, :]
        matrix *= both
        np.einsum("nii->ni", matrix)[:] += np.where(live, diagonal, 1)
        try:
            self.inverse = np.linalg.inv(matrix) * both
        except np.linalg.LinAlgError:
            self.inverse = matrix * np.nan

    def solve(self, rx: Vector, ry: Vector) -> tuple[Vector, Vector]:
        rhs = np.concatenate([rx.reshape(self.count, -1), ry.reshape(self.count, -1)], axis=1)
        out = np.einsum("nij,nj->ni", self.inverse, rhs)
        return out[:, : self.width].ravel(), out[:, self.width :].ravel()

    def response(self, V: Matrix, U: Matrix) -> Array:
        inverse, shape = self.inverse[:, : self.width, : self.width], (self.count, self.width)
        if isinstance(V, Summation) and isinstance(U, Summation) and V.count == U.count == shape[0]:
            return np.einsum(
                "ni,nij,nj->ij", V.weigh(np.ones(shape)), inverse, U.weigh(np.ones(shape))
            )
        moves = inverse @ U.toarray().T.reshape(*shape, -1)
        return V.toarray() @ moves.reshape(V.shape[1], -1)


def _dots(players: Array, a: Array) -> Vector:
    return players.dot(a) if a.ndim == 1 else np.einsum("ij,ij->i", players, a)


def _gram(V: Matrix, weights: Vector, U: Matrix) -> Array:
    """V diag(weights) Uᵀ."""
    if isinstance(V, Summation) and isinstance(U, Summation) and V.shape == U.shape:
        return np.diag(V.matvec(U.weigh(weights)))
    if isinstance(V, Dense) and isinstance(U, Dense):
        left, right = V.array, U.array
        if 2 * np.count_nonzero(weights) < len(weights):
            live = weights.nonzero()[0]
            left, right, weights = left[:, live], right[:, live], weights[live]
        return (left * weights).dot(right.T)
    if isinstance(U, Dense):
        return V @ (U.array * weights).T
    if isinstance(V, Dense):
        return _gram(U, weights, V).T
    return ((V.tosparse() * weights) @ U.tosparse().T).toarray()


def _by_player(V: Matrix, u: Array) -> Array:
    """Row i is what V makes of player i's part of u alone."""
    if len(u) == 1:
        return V.matvec(u[0])[None]
    if isinstance(V, Summation) and V.count == len(u):
        return V.weigh(u)
    if isinstance(V, Dense):
        return np.einsum("rij,ij->ir", V.array.reshape(-1, *u.shape), u)
    return (Batch(u[:, None]).tosparse() @ V.tosparse().T).toarray()
