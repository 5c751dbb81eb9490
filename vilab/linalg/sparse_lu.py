"""KKT systems by a sparse LU factorisation. See `kkt` for the system."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from vilab.core.arrays import Vector, largest
from vilab.linalg.direct import Solver
from vilab.linalg.matrix import Matrix

ACCURATE = 1e-13  # the backward error at which refinement stops
USABLE = 1e-11  # and above which a factorisation is redone with more care


class SparseLU:
    """Factors a sequence of sparse systems.

    A monotone KKT matrix has an LU factorisation in any symmetric order, and that keeps the most
    sparsity. It can be unstable, so each solution is refined and checked, and once a check fails
    the rest of the sequence is factored with pivoting.
    """

    def __init__(self) -> None:
        self._source: tuple[Matrix, Matrix] | None = None
        self._pivoting = False

    def __call__(
        self, J: Matrix, theta: Vector, A: Matrix, delta: Vector, scales: Vector
    ) -> Solver:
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
        inverse = self._factor(matrix, np.sign(diagonal[unknowns]))

        def solve(rx: Vector, ry: Vector) -> tuple[Vector, Vector]:
            nonlocal inverse
            out, rhs = np.zeros(len(diagonal)), np.concatenate([rx, ry])[unknowns] * unit
            solution, error = _refined(matrix, inverse, rhs)
            if not error <= USABLE and not self._pivoting:
                self._pivoting = True
                inverse = self._factor(matrix, np.sign(diagonal[unknowns]))
                solution = _refined(matrix, inverse, rhs)[0]
            out[unknowns] = solution * unit
            return out[:n], out[n:]

        return solve

    def _factor(self, matrix: Any, signs: Vector) -> Callable[[Vector], Vector]:
        from scipy.sparse.linalg import splu

        try:
            if self._pivoting:
                return splu(matrix, "COLAMD").solve
            if signs.min(initial=1) < 0:
                matrix = matrix + sp.diags_array(1e-9 * signs)
            return splu(
                matrix, "MMD_AT_PLUS_A", 0.0, 1, 4, {"SymmetricMode": True}
            ).solve  # small panels
        except RuntimeError:
            return lambda rhs: rhs * np.nan


def _refined(matrix: Any, inverse: Callable[[Vector], Vector], rhs: Vector) -> tuple[Vector, float]:
    """A solution after iterative refinement, and its backward error."""
    solution, last = inverse(rhs), np.inf
    for _ in range(6):
        left = rhs - matrix @ solution
        error = largest(left) / (max(largest(rhs), 1e-2 * largest(solution)) or 1)
        if not ACCURATE < error < 0.2 * last:
            break
        solution, last = solution + inverse(left), error
    return solution, error
