"""Polyhedra in rationals: solved equations, vertices and rays, and bounds by duality."""

from collections.abc import Iterable, Sequence

import numpy as np
import scipy.sparse as sp
from flint import fmpq

from vilab.verify.exact.intervals import Interval
from vilab.verify.exact.numbers import ONE, ZERO, approximate, binary, simple
from vilab.verify.exact.polynomials import Poly
from vilab.verify.exact.work import spend

SCALE = -1  # the coordinate that is 1 at a vertex and 0 along a ray

Ray = dict[int, fmpq]


def solved(equations: Iterable[Poly], left_out: list[Poly] | None = None) -> dict[int, Poly]:
    """Some variables as affine functions of the others, on the set where the equations vanish.

    An equation that follows from the others up to rounding is left out: taken exactly, a row
    that was scaled in floats would cut the set down.
    """
    solution: dict[int, Poly] = {}
    users: dict[int, set[int]] = {}
    for given in equations:
        size = max(map(abs, given.slopes.values()), default=ZERO)
        equation = given.substituted(solution)
        slopes = equation.slopes
        pivot = max(slopes, key=lambda j: (abs(slopes[j]), j), default=None)
        if pivot is None or abs(slopes[pivot]) * 10**12 < size:
            if left_out is not None:
                left_out.append(given)
            continue
        spend(len(slopes) * (1 + len(users.get(pivot, ()))) * slopes[pivot].height_bits() / 200)
        solution[pivot] = Poly.of(pivot) - equation.times(1 / slopes[pivot])
        changed = users.pop(pivot, set())
        for other in changed:
            solution[other] = solution[other].substituted({pivot: solution[pivot]})
        for j in slopes.keys() - {pivot}:
            users.setdefault(j, set()).update(changed, [pivot])
    return solution


def corners(variables: Sequence[int], rows: Sequence[Poly]) -> list[Ray]:
    """The vertices and rays of the set where every row is ≥ 0, by double description.

    A line in the set counts as two rays.
    """
    lines: list[Ray] = [{j: ONE} for j in (SCALE, *variables)]
    rays: list[tuple[Ray, int]] = []  # each with the rows that it meets, as bits
    for k, row in enumerate([{SCALE: ONE}, *({SCALE: r.constant} | r.slopes for r in rows)]):
        spend((len(lines) + len(rays)) * (2 + len(variables)))
        if crossing := next((line for line in lines if _dot(row, line)), None):
            lines.remove(crossing)
            up = {j: c / _dot(row, crossing) for j, c in crossing.items()}
            lines = [_mix(line, -_dot(row, line), up) for line in lines]
            rays = [(_mix(ray, -_dot(row, ray), up), met | 1 << k) for ray, met in rays]
            rays.append((up, (1 << k) - 1))
            continue
        heights = [_dot(row, ray) for ray, _ in rays]
        above = [i for i, height in enumerate(heights) if height > 0]
        kept = [(r, m | (h == 0) << k) for (r, m), h in zip(rays, heights, strict=True) if h >= 0]
        for b in (i for i, height in enumerate(heights) if height < 0):
            spend(len(above) / 4)
            for a in above:
                met = rays[a][1] & rays[b][1]
                if met.bit_count() >= len(variables) - len(lines) - 1:
                    spend(len(variables) + len(rays) / 16)
                    if sum(met & other == met for _, other in rays) == 2:
                        ray = _mix(rays[b][0], -heights[b] / heights[a], rays[a][0])
                        kept.append((ray, met | 1 << k))
        rays = kept
    found = [ray for ray, _ in rays] + lines + [_mix({}, -ONE, line) for line in lines]
    return [_mix({}, 1 / (ray.get(SCALE) or max(map(abs, ray.values()))), ray) for ray in found]


def _dot(a: Ray, b: Ray) -> fmpq:
    return sum((c * b[j] for j, c in a.items() if j in b), ZERO)


def _mix(a: Ray, factor: fmpq, b: Ray) -> Ray:
    return {j: c for j in a.keys() | b.keys() if (c := a.get(j, ZERO) + factor * b.get(j, ZERO))}


def least(target: Poly, rows: Sequence[Poly], box: dict[int, Interval]) -> fmpq:
    """A lower bound, perhaps infinite, on an affine function where every row is ≥ 0 in a box.

    Any multipliers y ≥ 0 give the bound min over the box of target − y·rows. Floats only
    suggest them.
    """

    def bound(weights: Iterable[tuple[fmpq, Poly]]) -> fmpq:
        rest = target - Poly.sum(row.times(y) for y, row in weights)
        return sum((box[j].times(c).low for j, c in rest.slopes.items()), rest.constant)

    best, slopes = bound([]), target.slopes
    for row in rows:
        ratios = {slopes[j] / c for j, c in row.slopes.items() if j in slopes}
        best = max([best, *(bound([(y, row)]) for y in sorted(ratios)[-3:] if y > 0)])
    if len(rows) > 1 and best <= 0:
        found = _multipliers(target, rows, box)
        for tidy in (lambda y: simple(y, 1e-9 * y, 10**6) or binary(y)), binary:
            best = max(best, bound((tidy(y), row) for y, row in found))
    return best


def _multipliers(
    target: Poly, rows: Sequence[Poly], box: dict[int, Interval]
) -> list[tuple[float, Poly]]:
    from scipy.optimize import linprog

    spend(2000 + 5 * sum(len(row.terms) for row in rows))
    place = {j: k for k, j in enumerate(box)}
    matrix, constants = as_arrays([target, *rows], place)
    if not (np.isfinite(matrix.data).all() and np.isfinite(constants).all()):
        return []
    bounds = [(approximate(side.low), approximate(side.high)) for side in box.values()]
    cost = matrix[[0]].toarray()[0]
    result = linprog(cost, -matrix[1:], constants[1:], bounds=bounds, options={"maxiter": 10_000})
    if not result.success:
        return []
    return [(-y, row) for y, row in zip(result.ineqlin.marginals, rows, strict=True) if y < 0]


def as_arrays(rows: Sequence[Poly], place: dict[int, int]) -> tuple[sp.csr_array, np.ndarray]:
    """Affine functions as a float matrix and a vector of constants."""
    cells = [(k, place[j], c) for k, row in enumerate(rows) for j, c in row.slopes.items()]
    at = np.array([cell[:2] for cell in cells], dtype=int).reshape(-1, 2).T
    values = np.array([approximate(cell[2]) for cell in cells])
    matrix = sp.csr_array((values, tuple(at)), shape=(len(rows), len(place)))
    return matrix, np.array([approximate(row.constant) for row in rows])
