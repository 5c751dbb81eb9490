"""The one interface through which Newton's method solves linear systems.

    (J + diag θ) dx + Aᵀ dy = rx
        A dx − diag(δ) dy = ry

θ_i = ∞ holds a variable (dx_i = 0) and δ_j = ∞ drops a row (dy_j = 0). Callers keep θ and δ
positive, which makes the system solvable for every monotone J, and refine away the error.
The structure of J and A picks the back end: dense LU, sparse LU or block elimination.
"""

import numpy as np

from vilab.core.arrays import Array, Vector
from vilab.linalg import direct
from vilab.linalg.batched import Batch
from vilab.linalg.composite import LowRank, Piece, Stack, merge_ports
from vilab.linalg.direct import Solver
from vilab.linalg.layout import Segment, diagonal_block, layout, ports_within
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
            self._segments, self._border = layout(local, A, isinstance(J, LowRank))
        solvers = [self._factor(segment, local, theta, delta) for segment in self._segments]
        if not isinstance(J, LowRank):
            J = LowRank(J, Stack([], len(theta)), np.empty((0, 0)))
        return _eliminate(J, self._segments, solvers, self._border, delta)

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


def _eliminate(
    J: LowRank, segments: list[Segment], solvers: list[Local], border: list[Piece], delta: Vector
) -> Solver:
    """Solve with J = local + Wᵀ C W by eliminating the segments, which leaves a small system.

    Let h be the force on the ports, the border rows among them. The segments then move by
    K⁻¹(r − Wᵀh), which the ports see as v = v₀ − P h with P = W K⁻¹ Wᵀ. What is left to solve is
    h = C v + Eᵀ dy and E v − δ dy = ry, where E picks the ports that are border rows.
    """
    ports, places = merge_ports(J.ports, border)
    rank, n, m = ports.shape[0], J.shape[0], len(delta)
    views = [ports_within(ports, segment.columns) for segment in segments]
    work = list(zip(segments, solvers, views, strict=True))
    P = np.zeros((rank, rank))
    for _, solver, view in work:
        for i, V in view:
            for j, U in view:
                P[i, j] += solver.response(V, U)
    rows = picked = np.empty(0, dtype=np.intp)
    gather: Array = J.core
    if border:
        rows = np.concatenate([np.arange(p.rows.start, p.rows.stop) for p in border])
        picked = np.concatenate([np.arange(at.start, at.stop) for at in places])
        live = delta[rows] < np.inf
        rows, picked = rows[live], picked[live]
        gather = np.zeros((rank + len(rows), rank))
        gather[: len(J.core), : len(J.core)] = J.core
        gather[np.arange(rank, len(gather)), picked] = 1
    small = gather.dot(P)
    if len(rows):
        small = np.concatenate([small, np.zeros((len(small), len(rows)))], axis=1)
        own = np.arange(rank, len(small))
        small[picked, own], small[own, own] = -1, delta[rows]
    small.ravel()[: rank * (len(small) + 1) : len(small) + 1] += 1
    compliance = np.abs(P.diagonal())
    if len(rows):
        compliance = np.concatenate([compliance, compliance[picked] + delta[rows]])
    unit = 1 / np.sqrt(compliance + 1e-200)  # so that pivoting does not depend on the ports' units
    small *= unit
    inverse = direct.lu(small)

    def solve(rx: Vector, ry: Vector) -> tuple[Vector, Vector]:
        dx, dy, seen = np.empty(n), np.zeros(m), np.zeros(rank)
        for segment, solver, view in work:
            if view:
                moves = solver.seen(rx[segment.columns], ry[segment.rows], [V for _, V in view])
                for (i, _), move in zip(view, moves, strict=True):
                    seen[i] += move
        rhs = gather.dot(seen)
        if len(rows):
            rhs[rank:] -= ry[rows]
        force = inverse(rhs) * unit
        dy[rows] = force[rank:]
        for segment, solver, view in work:
            rest = rx[segment.columns]
            for j, U in view:
                pull = U.rmatvec(force[j])
                rest = np.subtract(rest, pull, out=pull)
            dx[segment.columns], dy[segment.rows] = solver.solve(rest, ry[segment.rows])
        return dx, dy

    return solve
