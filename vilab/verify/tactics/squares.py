"""Sums of squares: v·S(z)v = Σ_k p_k(z) b_kᵀG_k b_k, with each p_k ≥ 0 on the region.

A conic solver suggests the Gram matrices G_k. They are rounded, made to satisfy the identity
exactly, and then factorised in rationals, so nothing rests on the solver.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from flint import fmpq, fmpq_mat

from vilab.core.arrays import Array, Vector
from vilab.verify.exact import polyhedra
from vilab.verify.exact.definite import semidefinite
from vilab.verify.exact.numbers import ONE, ZERO, approximate, dyadic, simple
from vilab.verify.exact.polynomials import UNITY, Monomial, Poly
from vilab.verify.exact.work import attempt, spend
from vilab.verify.model.domain import slacks
from vilab.verify.tactics.goal import Goal, Proof

LARGEST_BASIS = 150
ROUNDS = 4

Unknown = tuple[int, int, int]  # a block, and a cell of its Gram matrix


class Block(NamedTuple):
    multiplier: Poly
    basis: list[Poly]


def squares(goal: Goal) -> Proof | None:
    form, field = goal.form, goal.field
    pivots = polyhedra.solved(field.domain.hull) | field.domain.fixed
    v = {i: Poly.of(-1 - k) for k, i in enumerate(form.rows)}
    parts = (v[i] * v[j] * e.times(fmpq(1 + (i != j))) for (i, j), e in form.entries.items())
    target = Poly.sum(parts).substituted(pivots)
    if not target or target.degree is None:
        return None if target else ["it vanishes on the set"]
    target = target.times(1 / max(map(abs, target.terms.values())))
    generators = sorted(g for g in target.generators if g >= 0)
    facts = list(_facts(goal, pivots, set(generators)))
    norm = Poly.sum([UNITY, *(Poly.of(g, 2) for g in generators)])
    for factor, known in [(UNITY, []), *[(UNITY, facts)] * bool(facts), (norm, facts)]:
        if count := attempt(0.7, _search, target * factor, generators, list(v.values()), known):
            scaled = f", times {field.text(norm)}," if factor is norm else ""
            weighted = " weighted by the constraints" if known else ""
            return [f"v·Sv{scaled} is a sum of {count} squares{weighted}, checked in rationals"]
    return None


def _facts(goal: Goal, pivots: dict[int, Poly], generators: set[int]) -> Iterator[Poly]:
    """Polynomials in these generators that are ≥ 0 on the region."""
    found = goal.facts(g for g in generators if g < goal.field.size)
    for g in sorted(generators | pivots.keys()):
        sides = slacks(Poly.of(g), goal.region.range(g))
        found += sides + [a * b for a, b in itertools.combinations(sides, 2)]
    for fact in dict.fromkeys(fact.substituted(pivots) for fact in found):
        if fact.degree and fact.generators <= generators:
            yield fact.times(1 / max(map(abs, fact.terms.values())))


def _search(target: Poly, generators: list[int], v: list[Poly], facts: list[Poly]) -> int | None:
    """The number of squares in a certificate, if one is found."""
    half = math.ceil(((target.degree or 0) - 2) / 2)
    if math.comb(len(generators) + half, half) * len(v) > LARGEST_BASIS:
        return None
    blocks = []
    for multiplier in UNITY, *facts:
        if (degree := (2 * half - (multiplier.degree or 0)) // 2) >= 0:
            choices = itertools.combinations_with_replacement(
                [UNITY, *map(Poly.of, generators)], degree
            )
            basis = [math.prod(choice, start=vi) for choice in choices for vi in v]
            blocks.append(Block(multiplier, basis))
    blocks = _pruned(target, blocks)
    for _ in range(ROUNDS):
        equations = _equations(blocks)
        if not target.terms.keys() <= equations.keys():
            return None
        margin, grams = _solve(target, blocks, equations)
        if not margin > -1e-6:
            return None
        if margin > 1e-10 and _verified(target, blocks, equations, grams):
            return sum(len(block.basis) for block in blocks)
        size = max(np.abs(gram).max() for gram in grams)
        smaller = [_face(block, gram, size) for block, gram in zip(blocks, grams, strict=True)]
        if smaller == blocks:
            return None
        blocks = [block for block in smaller if block.basis]
    return None


def _cells(size: int) -> Iterator[tuple[int, int]]:
    return ((i, j) for j in range(size) for i in range(j + 1))


def _equations(blocks: list[Block]) -> dict[Monomial, dict[Unknown, fmpq]]:
    """Each monomial's coefficient, as a linear function of the Gram matrices."""
    found: dict[Monomial, dict[Unknown, fmpq]] = {}
    for k, (multiplier, basis) in enumerate(blocks):
        for i, j in _cells(len(basis)):
            for m, c in (basis[i] * basis[j] * multiplier).terms.items():
                found.setdefault(m, {})[k, i, j] = c if i == j else 2 * c
    return found


def _pruned(target: Poly, blocks: list[Block]) -> list[Block]:
    """Drop basis entries whose squares nothing could cancel."""
    equations, dead = _equations(blocks), set[tuple[int, int]]()
    while True:
        count = len(dead)
        for m, row in equations.items():
            if m not in target.terms:
                spend(len(row) / 4)
                live = {(k, i, j): c for (k, i, j), c in row.items() if not {(k, i), (k, j)} & dead}
                if all(i == j for _, i, j in live) and len({c > 0 for c in live.values()}) == 1:
                    dead.update((k, i) for k, i, _ in live)
        if len(dead) == count:
            break
    bases = [
        [b for i, b in enumerate(bs) if (k, i) not in dead] for k, (_, bs) in enumerate(blocks)
    ]
    return [Block(b.multiplier, basis) for b, basis in zip(blocks, bases, strict=True) if basis]


def _solve(
    target: Poly, blocks: list[Block], equations: dict[Monomial, dict[Unknown, fmpq]]
) -> tuple[float, list[Array]]:
    """Gram matrices that satisfy the equations, with the greatest least eigenvalue."""
    import clarabel

    sizes = [len(block.basis) for block in blocks]
    spend(
        2000 + sum(size**6 / 30_000 + size**4 / 40 for size in sizes) + len(equations) ** 3 / 2000
    )
    unknowns = [(k, i, j) for k, size in enumerate(sizes) for i, j in _cells(size)]
    place, count = {at: n for n, at in enumerate(unknowns)}, len(unknowns)
    rows = [Poly.affine({place[at]: c for at, c in row.items()}) for row in equations.values()]
    linear, _ = polyhedra.as_arrays(rows, {n: n for n in range(count + 1)})
    diagonal = np.array([i == j for _, i, j in unknowns])
    cones = sp.hstack([sp.diags_array(np.where(diagonal, -1, -(2**0.5))), diagonal[:, None] * 1.0])
    margin: Vector = np.eye(1, count + 1, count)[0]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_iter, settings.max_threads = False, 60, 1
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-10
    solver = clarabel.DefaultSolver(
        sp.csc_matrix((count + 1, count + 1)),
        -margin,
        sp.csc_matrix(sp.vstack([linear, margin[None], cones])),
        np.array([*(approximate(target.terms.get(m, 0)) for m in equations), 1, *[0] * count]),
        [
            clarabel.ZeroConeT(len(rows)),
            clarabel.NonnegativeConeT(1),
            *map(clarabel.PSDTriangleConeT, sizes),
        ],
        settings,
    )
    solution = solver.solve()
    x, grams = np.array(solution.x), [np.zeros((size, size)) for size in sizes]
    if "Infeasible" in str(solution.status) or not np.isfinite(x).all():
        return -np.inf, grams
    for (k, i, j), value in zip(unknowns, x, strict=False):
        grams[k][i, j] = grams[k][j, i] = value
    return float(x[-1]), grams


def _face(block: Block, gram: Array, size: float) -> Block:
    """A singular Gram matrix does not survive rounding, so guess a rational basis of its range."""
    values, vectors = np.linalg.eigh(gram)
    span = vectors[:, values > 1e-5 * size].T.copy()
    if len(span) == len(gram):
        return block
    for k in range(len(span)):
        i, j = np.unravel_index(np.abs(span[k:]).argmax(), span[k:].shape)
        span[[k, k + i]] = span[[k + i, k]]
        pivot = span[k] / span[k, j]
        span -= np.outer(span[:, j], pivot)
        span[k] = pivot

    def guess(c: float) -> fmpq:
        near = (simple(c, *limits) for limits in ((2e-3, 12), (1e-4, 100), (1e-6, 1000)))
        return next((q for q in near if q is not None), dyadic(c, 30))

    pairs = (zip(block.basis, row, strict=True) for row in span)
    return Block(block.multiplier, [Poly.sum(b.times(guess(c)) for b, c in row) for row in pairs])


def _verified(
    target: Poly,
    blocks: list[Block],
    equations: dict[Monomial, dict[Unknown, fmpq]],
    grams: list[Array],
) -> bool:
    """Round the Gram matrices, project them exactly onto the equations, and check everything."""
    x = {
        (k, i, j): dyadic(gram[i, j], 44, 1.0)
        for k, gram in enumerate(grams)
        for i, j in _cells(len(gram))
    }
    count = len(equations)
    spend(count**2 + count**3 / 500)
    columns: dict[Unknown, list[tuple[int, fmpq]]] = {}
    system = fmpq_mat(count, count + 1)
    for n, (m, row) in enumerate(equations.items()):
        system[n, count] = target.terms.get(m, ZERO) - sum(c * x[at] for at, c in row.items())
        for at, c in row.items():
            columns.setdefault(at, []).append((n, c))
    for column in columns.values():
        spend(len(column) ** 2)
        for (a, c), (b, d) in itertools.product(column, repeat=2):
            system[a, b] += c * d
    echelon, rank = system.rref()
    y = {row.index(ONE): row[count] for row in echelon.tolist()[:rank]}
    for at, column in columns.items():
        x[at] += sum(c * y.get(n, ZERO) for n, c in column)
    for m, row in equations.items():
        if sum(c * x[at] for at, c in row.items()) != target.terms.get(m, ZERO):
            return False
    cells = (_cells(len(block.basis)) for block in blocks)
    return all(semidefinite({at: x[k, *at] for at in own}) for k, own in enumerate(cells))
