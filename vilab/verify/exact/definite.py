"""Whether a symmetric rational matrix is positive semidefinite, decided exactly."""

import heapq
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat

from vilab.verify.exact.numbers import ONE, ZERO
from vilab.verify.exact.work import spend

Entries = Mapping[tuple[int, int], fmpq]  # each off-diagonal pair once
Direction = dict[int, fmpq]

BITS = 56


def semidefinite(entries: Entries) -> bool:
    """Whether v·Av ≥ 0 for every v.

    Examples
    --------
    >>> semidefinite({(0, 0): fmpq(1, 10), (0, 1): fmpq(3, 10), (1, 1): fmpq(9, 10)})
    True
    """
    spend(len(entries))
    diagonal = {i: c for (i, j), c in entries.items() if i == j and c}
    spare = dict(diagonal)
    for (i, j), c in entries.items():
        if i != j and c:
            if i not in spare or j not in spare:
                return False
            spare[i] -= abs(c)
            spare[j] -= abs(c)
    if all(c >= 0 for c in spare.values()):
        return True
    if any(c < 0 for c in diagonal.values()):
        return False
    size = len(diagonal)
    if size > 12 and len(entries) > max(4 * size, size**2 / 40):
        return _dense(entries, diagonal)
    return descent(entries) is None


def descent(entries: Entries, flat: bool = False) -> Direction | None:
    """A direction with v·Av < 0, or ≤ 0 if it may be `flat`; None if there is none.

    It comes from A = L D Lᵀ, with the sparsest rows eliminated first.
    """
    rows: dict[int, dict[int, fmpq]] = defaultdict(dict)
    for (i, j), c in entries.items():
        if c:
            rows[i][j] = rows[j][i] = c
    queue = sorted((len(row), i) for i, row in rows.items())
    eliminated: list[tuple[int, Direction]] = []
    while queue:
        length, i = heapq.heappop(queue)
        if i not in rows or len(rows[i]) != length:
            continue
        row = rows.pop(i)
        pivot, row = row.pop(i, ZERO), {j: c for j, c in row.items() if j in rows}
        if pivot <= 0 and (flat or pivot or any(row.values())):
            direction = {i: ONE}
            if not pivot and not flat:  # moving i far outweighs the curvature of a neighbour j
                j = next(j for j, c in row.items() if c)
                direction = {i: -(abs(rows[j].get(j, ZERO)) or ONE) / row[j], j: ONE}
            for k, ratios in reversed(eliminated):
                direction[k] = -sum((c * direction.get(j, ZERO) for j, c in ratios.items()), ZERO)
            return direction
        bits = pivot.height_bits()
        spend((2 + len(row) ** 2) * (0.5 + bits / 200 + (bits / 1500) ** 2))
        ratios = {j: c / pivot for j, c in row.items() if c}
        for j in row:
            other = rows[j]
            del other[i]
            for k, ratio in ratios.items():
                other[k] = other.get(k, ZERO) - row[j] * ratio
            heapq.heappush(queue, (len(other), j))
        eliminated.append((i, ratios))
    return None


def _dense(entries: Entries, diagonal: Direction) -> bool:
    """Exact elimination is slow on a full matrix, so floats guess and integers check."""
    size, place = len(diagonal), {i: k for k, i in enumerate(diagonal)}
    spend(2 * size**2 + size**3 / 200)
    unit = {i: fmpq(2) ** ((c.q.bit_length() - c.p.bit_length()) // 2) for i, c in diagonal.items()}
    matrix = fmpq_mat(size, size)
    for (i, j), c in entries.items():
        if c:
            matrix[place[i], place[j]] = matrix[place[j], place[i]] = c * unit[i] * unit[j]
    if any(abs(c) > 4 for c in matrix.entries()):  # the diagonal is now below 4
        return False
    floats = np.array(matrix.entries(), dtype=float).reshape(size, size)
    values, vectors = np.linalg.eigh(floats)
    if values[0] > 0:
        root = vectors * np.sqrt(values - values[0] / 2)
        factor = fmpz_mat(np.rint(root * 2.0**BITS).astype(np.int64).tolist())
        rest = matrix - fmpq_mat(factor * factor.transpose()) / 4**BITS
        if all(2 * row[k] >= sum(map(abs, row)) for k, row in enumerate(rest.tolist())):
            return True
    probe = fmpq_mat([[int(c * 2.0**BITS)] for c in vectors[:, 0]])
    if (probe.transpose() * matrix * probe)[0, 0] < 0:
        return False
    # A symmetric matrix is semidefinite iff its part on a basis of its columns is definite.
    spend(size**3 / 20 * (1 + max(c.height_bits() for c in entries.values()) / 32))
    echelon, rank = matrix.rref()
    if rank == size:
        return descent(entries) is None
    names = list(diagonal)
    kept = {names[next(k for k, c in enumerate(row) if c)] for row in echelon.tolist()[:rank]}
    return semidefinite({at: c for at, c in entries.items() if kept.issuperset(at)})
