"""KKT systems by one dense LU factorisation. See `kkt` for the system."""

from collections.abc import Callable

import numpy as np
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
