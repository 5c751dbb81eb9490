"""KKT systems by one dense or sparse LU factorisation. See `kkt` for the system."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.linalg.lapack import dgetrf, dgetrs

from vilab.core.arrays import Array, Indices, Vector
from vilab.linalg.matrix import Matrix

Solver = Callable[[Vector, Vector], tuple[Vector, Vector]]


def lu(array: Array) -> Callable[[Vector], Vector]:
    """Factor a square array in place. If it is singular, the solutions are not finite."""
    if not array.size:
        return lambda rhs: rhs
    factors, pivots, _ = dgetrf(array.T, overwrite_a=True)
    return lambda rhs: dgetrs(factors, pivots, rhs, trans=1)[0]


def _block(array: Array, rows: Indices, columns: Indices) -> Array:
    return array.take(rows, axis=0).take(columns, axis=1)


def dense(J: Matrix, theta: Vector, A: Matrix, delta: Vector, scales: Vector) -> Solver:
    """Factor what is left without the held variables and the dropped rows.

    Where rows outnumber variables, the weakest are folded into J + Aᵀ δ⁻¹ A. The strong ones stay
    as rows of their own, since folding them would lose the digits of J.
    """
    n, m = len(theta), len(delta)
    free, kept = (theta < np.inf).nonzero()[0], (delta < np.inf).nonzero()[0]
    size = len(free)
    matrix, folded = _block(J.toarray(), free, free), kept[:0]
    rows = A.toarray() if len(kept) else np.empty((0, n))
    if len(kept) > size + 20:
        weakness = delta[kept] / scales[n:][kept]
        order = weakness.argsort()
        strong = min(int((weakness < 1e-2).sum()), 2 * size + 20)
        kept, folded = kept[order[:strong]], kept[order[strong:]]
        weak = _block(rows, folded, free)
        matrix += (weak.T / delta[folded]) @ weak
    if len(kept):
        inner, matrix = matrix, np.zeros((size + len(kept),) * 2)
        matrix[:size, :size], matrix[size:, :size] = inner, _block(rows, kept, free)
        matrix[:size, size:] = matrix[size:, :size].T
    unknowns = np.concatenate([free, n + kept])
    diagonal = np.concatenate([theta[free], -delta[kept]])
    matrix.ravel()[:: len(unknowns) + 1] += diagonal
    unit = 1 / np.sqrt(np.abs(diagonal) + scales[unknowns])
    matrix *= unit
    inverse = lu(matrix)

    def solve(rx: Vector, ry: Vector) -> tuple[Vector, Vector]:
        rhs, out = np.concatenate([rx, ry])[unknowns], np.zeros(n + m)
        if len(folded):
            rhs[:size] += (ry[folded] / delta[folded]) @ weak
        out[unknowns] = inverse(rhs) * unit
        if len(folded):
            out[n + folded] = (weak @ out[free] - ry[folded]) / delta[folded]
        return out[:n], out[n:]

    return solve


class SparseLU:
    """Sparse factorisations of systems that share their pattern, and so their ordering."""

    def __init__(self) -> None:
        self._source: tuple[Matrix, Matrix] | None = None
        self._order: Indices | None = None

    def __call__(
        self, J: Matrix, theta: Vector, A: Matrix, delta: Vector, scales: Vector
    ) -> Solver:
        from scipy.sparse.linalg import splu

        n = len(theta)
        if self._source is None or self._source[0] is not J or self._source[1] is not A:
            self._source, rows = (J, A), A.tosparse()
            blocks = [[J.tosparse(), rows.T], [rows, None]] if len(delta) else [[J.tosparse()]]
            self._matrix = sp.block_array(blocks, format="csc")
        diagonal = np.concatenate([theta, -delta])
        unknowns = np.isfinite(diagonal).nonzero()[0]
        unit = 1 / np.sqrt(np.abs(diagonal[unknowns]) + scales[unknowns])
        matrix = self._matrix
        if len(unknowns) < len(diagonal):
            matrix = matrix[:, unknowns][unknowns]
        matrix = sp.csc_array(matrix + sp.diags_array(diagonal[unknowns]))
        matrix.data *= unit[matrix.indices] * unit.repeat(np.diff(matrix.indptr))
        try:
            factors = splu(matrix, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        except RuntimeError:
            return lambda rx, ry: (rx * np.nan, ry * np.nan)

        def solve(rx: Vector, ry: Vector) -> tuple[Vector, Vector]:
            out, rhs = np.zeros(len(diagonal)), np.concatenate([rx, ry])[unknowns] * unit
            out[unknowns] = factors.solve(rhs) * unit
            return out[:n], out[n:]

        return solve
