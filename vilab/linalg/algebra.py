"""Sums, products and blocks of matrices, each keeping as much structure as it can."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import scipy.sparse as sp

from vilab.linalg.batched import Batch, Summation
from vilab.linalg.composite import LowRank, Stack, merge_ports
from vilab.linalg.matrix import Dense, Diagonal, Matrix, Sparse, Zero

FEW_PARTS = 8  # more parts than this are one batched or sparse matrix, not a Python loop
FEW_PORTS = 1000  # a product through more rows than this is not kept as low rank


def add(a: Matrix, b: Matrix) -> Matrix:
    """The sum of two square matrices."""
    if isinstance(a, Zero) or isinstance(b, Zero):
        return b if isinstance(a, Zero) else a
    if isinstance(a, Dense) or isinstance(b, Dense):
        return Dense(a.toarray() + b.toarray())
    for one, other in (a, b), (b, a):
        if isinstance(one, LowRank):
            return _add_to_low_rank(one, other)
    for one, other in (a, b), (b, a):
        if (total := _add_alike(one, other)) is not None:
            return total
    return Sparse(a.tosparse() + b.tosparse())


def _add_to_low_rank(a: LowRank, b: Matrix) -> LowRank:
    if not isinstance(b, LowRank):
        return LowRank(add(a.local, b), a.ports, a.core)
    if a.core.size < b.core.size:
        a, b = b, a
    ports, places = merge_ports(a.ports, b.ports.pieces)
    core = np.zeros((ports.shape[0],) * 2)
    core[: len(a.core), : len(a.core)] = a.core
    for rows, row_piece in zip(places, b.ports.pieces, strict=True):
        for columns, column_piece in zip(places, b.ports.pieces, strict=True):
            core[rows, columns] += b.core[row_piece.rows, column_piece.rows]
    return LowRank(add(a.local, b.local), ports, core)


def _add_alike(a: Matrix, b: Matrix) -> Matrix | None:
    """a + b in the structure of a, if b fits into it."""
    if isinstance(a, Diagonal) and isinstance(b, Diagonal):
        return Diagonal(a.diagonal + b.diagonal)
    if isinstance(a, Batch) and isinstance(b, Batch) and a.count == b.count:
        return Batch(a.blocks + b.blocks, a.count)
    if isinstance(a, Batch) and isinstance(b, Diagonal):
        return Batch(a.blocks + b.diagonal.reshape(a.count, a.width, 1) * np.eye(a.width))
    if isinstance(a, Stack) and all(rows == columns for rows, columns, _ in a.pieces):
        if isinstance(b, Diagonal):
            return block_diagonal([add(m, Diagonal(b.diagonal[at])) for at, _, m in a.pieces])
        if isinstance(b, Stack) and [p[:2] for p in a.pieces] == [p[:2] for p in b.pieces]:
            pairs = zip(a.pieces, b.pieces, strict=True)
            return block_diagonal([add(p.matrix, q.matrix) for p, q in pairs])
    return None


def block_diagonal(blocks: Sequence[Matrix]) -> Matrix:
    """The matrix with `blocks` down its diagonal."""
    if len(blocks) == 1:
        return blocks[0]
    *starts, width = accumulate((block.shape[1] for block in blocks), initial=0)
    coupled = [(s, b) for s, b in zip(starts, blocks, strict=True) if isinstance(b, LowRank)]
    if len(coupled) > FEW_PARTS and max(block.shape[0] for _, block in coupled) <= 50:
        coupled = []  # small blocks are better off dense than as so many ports
    if coupled:
        ports = Stack([(start, block.ports) for start, block in coupled], width)
        core = coupled[0][1].core
        if len(coupled) > 1:
            core = block_diagonal([Dense(block.core) for _, block in coupled]).toarray()
        local = block_diagonal([b.local if isinstance(b, LowRank) else b for b in blocks])
        return LowRank(local, ports, core)
    if len(blocks) <= FEW_PARTS:
        return Stack(zip(starts, blocks, strict=True), width)
    if all(isinstance(block, Diagonal) for block in blocks):
        return Diagonal(np.concatenate([block.diagonal for block in blocks]))  # type: ignore[attr-defined]
    return gather(list(zip(starts, blocks, strict=True)), width)


def gather(parts: Sequence[tuple[int, Matrix]], width: int) -> Matrix:
    """`Stack(parts, width)` as one matrix: a batch if like blocks tile it, else a sparse one."""
    rows, columns = shape = parts[0][1].shape
    tiled = all(start == i * columns and m.shape == shape for i, (start, m) in enumerate(parts))
    if tiled and width == len(parts) * columns and rows * columns <= 10_000:
        return Batch(np.stack([matrix.toarray() for _, matrix in parts]))
    stack = Stack(parts, width)
    if any(rows * columns > 10_000 for rows, columns in (m.shape for _, m in parts)):
        return Sparse(stack.tosparse())
    entries = []
    for down, across, matrix in stack.pieces:
        array = matrix.toarray()
        i, j = array.nonzero()
        entries.append((array[i, j], i + down.start, j + across.start))
    values, i, j = map(np.concatenate, zip(*entries, strict=True))
    return Sparse(sp.csr_array((values, (i, j)), shape=stack.shape))


def congruence(inner: Matrix, outer: Matrix) -> Matrix:
    """The product outerᵀ · inner · outer."""
    rows, columns = outer.shape
    if isinstance(inner, Zero):
        return Zero(columns)
    if isinstance(outer, Diagonal) and isinstance(inner, Diagonal):
        return Diagonal(inner.diagonal * outer.diagonal**2)
    if isinstance(outer, Summation) or (rows <= FEW_PORTS and _fills_in(outer)):
        return LowRank(Zero(columns), outer, inner.toarray())
    if isinstance(outer, Dense):
        return Dense(outer.array.T @ inner.matmat(outer.array))
    if isinstance(inner, LowRank):
        ports = Sparse(inner.ports.tosparse() @ outer.tosparse())
        return add(congruence(inner.local, outer), LowRank(Zero(columns), ports, inner.core))
    return Sparse(outer.tosparse().T @ inner.tosparse() @ outer.tosparse())


def _fills_in(outer: Matrix) -> bool:
    """Whether a product through `outer` would hold far more entries than its factors."""
    rows, columns = outer.shape
    if 3 * rows > columns:
        return False
    return isinstance(outer, Dense) or outer.tosparse().nnz > 10 * rows
