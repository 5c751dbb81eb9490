"""The one interface through which Newton's method solves linear systems.

    (J + diag θ) dx + Aᵀ dy = rx
        A dx − diag(δ) dy = ry

θ_i = ∞ holds a variable (dx_i = 0) and δ_j = ∞ drops a row (dy_j = 0). Callers keep θ and δ
positive, which makes the system solvable for every monotone J, and refine away the error.
The structure of J and A picks the back end: dense LU, sparse LU or block elimination.
"""

import numpy as np

from vilab.core.arrays import Vector
from vilab.linalg import direct
from vilab.linalg.batched import Batch
from vilab.linalg.border import Border
from vilab.linalg.composite import LowRank, Stack
from vilab.linalg.direct import Solver
from vilab.linalg.layout import Segment, diagonal_block, layout
from vilab.linalg.local import BlockPlayers, DiagonalPlayers, Factored, Local
from vilab.linalg.matrix import Dense, Diagonal, Matrix, Sparse, Zero

SMALL = 60  # up to this many variables, structure costs more than it saves


class KKT:
    """Factors a sequence of KKT systems of one problem.

    `scales` has a typical size for each entry of the diagonal: of J, and then of A J⁻¹ Aᵀ. Direct
    back ends equilibrate with it, so that pivoting does not depend on units.
    """

    def __init__(self, scales: Vector) -> None:
        self.scales = scales
        self._laid_out: tuple[Stack, type] | None = None

    @staticmethod
    def softness(J: Matrix) -> float:
        """The least regularisation, as a share of `scales`, at which the back end stays accurate.

        Elimination inverts the diagonal as it is, while LU may pivot round a small entry.
        """
        return 1e-14 if isinstance(J, Dense | Sparse) or J.shape[0] <= SMALL else 1e-10

    def factor(self, J: Matrix, theta: Vector, A: Stack, delta: Vector) -> Solver:
        """Return the function (rx, ry) ↦ (dx, dy)."""
        if isinstance(J, Dense) or len(theta) <= SMALL:
            return direct.dense(J, theta, A, delta, self.scales)
        local = J.local if isinstance(J, LowRank) else J
        if self._laid_out != (A, type(local)):
            self._laid_out = (A, type(local))
            self._segments, border = layout(local, A, isinstance(J, LowRank))
            self._border = Border(self._segments, border, len(theta))
        solvers = [self._factor(segment, local, theta, delta) for segment in self._segments]
        (first, *others), alone = self._segments, local is J and not self._border.pieces
        if alone and not others and isinstance(first.rows, slice):
            return solvers[0].solve
        return self._border.factor(J, solvers, delta)

    def _factor(self, segment: Segment, local: Matrix, theta: Vector, delta: Vector) -> Local:
        n, part = len(theta), diagonal_block(local, segment.columns)
        theta, delta = theta[segment.columns], delta[segment.rows]
        if segment.players and isinstance(part, Diagonal):
            pivots = theta if isinstance(part, Zero) else theta + part.diagonal
            return DiagonalPlayers(pivots, segment.batch, delta)
        if segment.players and isinstance(part, Batch):
            return BlockPlayers(part, theta, segment.batch, delta)
        scales = np.concatenate([self.scales[segment.columns], self.scales[n:][segment.rows]])
        backend = direct.dense if _is_full(part, segment.matrix) else segment.sparse_lu
        return Factored(backend(part, theta, segment.matrix, delta, scales), len(delta))


def _is_full(J: Matrix, A: Stack) -> bool:
    """Whether a dense factorisation is likely to beat a sparse one."""
    size = J.shape[0]
    parts = [J, *(piece.matrix for piece in A.pieces)]
    parts += [piece.matrix for piece in J.pieces] if isinstance(J, Stack) else []
    entries = sum(m.array.size for m in parts if isinstance(m, Dense))
    entries += sum(m.array.nnz for m in parts if isinstance(m, Sparse))
    return size + A.shape[0] <= 200 or entries > 0.1 * size * (size + A.shape[0])
