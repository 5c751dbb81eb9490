"""Structured matrices, their algebra, and linear systems solved by structure."""

from vilab.linalg.algebra import add, block_diagonal, congruence
from vilab.linalg.batched import Batch, Summation
from vilab.linalg.composite import LowRank, Stack
from vilab.linalg.matrix import Dense, Diagonal, Matrix, Sparse, Zero
from vilab.linalg.reading import as_matrix

__all__ = [
    "Batch",
    "Dense",
    "Diagonal",
    "LowRank",
    "Matrix",
    "Sparse",
    "Stack",
    "Summation",
    "Zero",
    "add",
    "as_matrix",
    "block_diagonal",
    "congruence",
]
