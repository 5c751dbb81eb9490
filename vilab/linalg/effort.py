"""How dear a factorisation is, next to a product with the same matrix."""

import numpy as np

from vilab.linalg.composite import LowRank, Stack
from vilab.linalg.matrix import Dense, Matrix, Sparse

WIDEST = 8_000  # the largest dense block that a sparse factorisation may run into


def products_per_factorisation(matrix: Matrix) -> float:
    """A rough count, infinite if the factors of a sparse matrix would not fit in memory."""
    size = matrix.shape[0]
    if isinstance(matrix, LowRank):
        return products_per_factorisation(matrix.local)
    if isinstance(matrix, Stack):
        return max(products_per_factorisation(piece.matrix) for piece in matrix.pieces)
    if isinstance(matrix, Dense):
        return size / 15
    if not isinstance(matrix, Sparse) or size <= 2000:
        return 1.0
    width = _separator(matrix)
    if width > WIDEST:
        return np.inf
    return 50 + width**3 / max(matrix.array.nnz, size)


def _separator(matrix: Sparse) -> float:
    """An estimate of how many variables it takes to cut the matrix's graph in two.

    A level of a breadth-first search is such a cut. So is one end of each edge that closes a cycle.
    """
    from scipy.sparse.csgraph import dijkstra

    graph = abs(matrix.array)
    graph = graph + graph.T
    degrees = np.diff(graph.indptr)
    plain = (degrees <= 10 * np.sqrt(len(degrees))).nonzero()[0]  # hubs are eliminated last
    if len(plain) < len(degrees):
        graph = graph[plain][:, plain]
    if not len(plain):
        return len(degrees)
    levels = dijkstra(graph, indices=int(np.diff(graph.indptr).argmax()), unweighted=True)
    widest = np.bincount(levels[np.isfinite(levels)].astype(int)).max()
    cycles = (graph.nnz - np.count_nonzero(graph.diagonal())) // 2 - len(plain) + 1
    return float(min(widest, max(cycles, 1)) + len(degrees) - len(plain))
