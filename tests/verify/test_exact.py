"""The exact arithmetic, against independent answers."""

import itertools
import math
import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import fmpq, fmpq_poly

from vilab.verify.exact import polyhedra
from vilab.verify.exact.definite import descent, semidefinite
from vilab.verify.exact.intervals import BOTTOM, LINE, TOP, Interval
from vilab.verify.exact.polynomials import Poly
from vilab.verify.exact.work import OutOfWork, allowance, attempt, remaining, spend
from vilab.verify.model.functions import FUNCTIONS
from vilab.verify.tactics.scalars import _nonnegative


def real(end):
    return mpmath.mpf(int(end.p)) / int(end.q) if isinstance(end, fmpq) else float(end)


def intervals(rng):
    for _ in range(40):
        low, point, high = sorted(fmpq(rng.randint(-24, 24), rng.choice([1, 3, 16])) for _ in "abc")
        yield Interval(rng.choice([low, low, BOTTOM]), rng.choice([high, high, TOP])), point


@pytest.mark.parametrize(
    "name", ["exp", "log", "sin", "cos", "tanh", "erf", "atan", "asin", "asinh"]
)
def test_a_functions_image_holds_its_values(name):
    with mpmath.workdps(80), allowance(1e6):
        for u, point in intervals(random.Random(0)):
            value = getattr(mpmath, name)(real(point))
            for image in map(FUNCTIONS[name].image, (u, Interval(point))):
                assert value.imag or real(image.low) <= value <= real(image.high)


@pytest.mark.parametrize(
    "power", [2, 3, -1, -2, -3, 9001, Fraction(1, 2), Fraction(-7, 3), Fraction(1, 1001)]
)
def test_a_power_holds_its_values(power):
    with mpmath.workdps(120), allowance(1e6):
        for u, point in intervals(random.Random(1)):
            if point > 0 or (point and isinstance(power, int)):
                value = real(point) ** (mpmath.mpf(power.numerator) / power.denominator)
                slack = abs(value) / 10**100
                assert real((u**power).low) - slack <= value <= real((u**power).high) + slack


@pytest.mark.parametrize(("size", "rank"), [(2, 1), (4, 2), (5, 5), (16, 6), (16, 16)])
def test_semidefinite_matrices_and_their_near_misses(size, rank):
    for seed in range(5):
        factor = np.random.default_rng(seed).integers(-3, 4, (size, rank))
        matrix = (factor @ factor.T).tolist()
        entries = {(i, j): fmpq(matrix[i][j]) for j in range(size) for i in range(j + 1)}
        assert semidefinite(entries)
        lowered = entries | {(i, i): entries[i, i] - fmpq(1, 10**30) for i in range(size)}
        assert semidefinite(lowered) == (np.linalg.matrix_rank(factor) == size)
        if v := descent(lowered):
            terms = (
                c * v.get(i, 0) * v.get(j, 0) * (1 + (i != j)) for (i, j), c in lowered.items()
            )
            assert sum(terms) < 0


@pytest.mark.parametrize("seed", range(30))
def test_vertices_and_rays_give_the_linear_programs_optimum(seed):
    from scipy.optimize import linprog

    rng = np.random.default_rng(seed)
    A, b = rng.integers(-1, 2, (count := rng.integers(1, 9), 3)), rng.integers(0, 3, count)
    rows = [
        Poly.affine(dict(enumerate(map(fmpq, r))), fmpq(c))
        for r, c in zip(A.tolist(), b.tolist(), strict=True)
    ]
    found = polyhedra.corners(range(3), rows)
    for cost in [*A, *rng.integers(-2, 3, (3, 3))]:
        values = [
            (polyhedra.SCALE in r, sum(int(cost[j]) * r.get(j, 0) for j in range(3))) for r in found
        ]
        endless = any(value < 0 for vertex, value in values if not vertex)
        result = linprog(cost, -A, b, bounds=(None, None))
        assert result.success != endless
        bound = polyhedra.least(
            Poly.affine(dict(enumerate(map(fmpq, cost.tolist())))),
            rows,
            dict.fromkeys(range(3), LINE),
        )
        if result.success:
            assert float(min(value for vertex, value in values if vertex)) == pytest.approx(
                result.fun
            )
            assert float(bound) <= result.fun + 1e-9
        else:
            assert bound is BOTTOM


def test_sturms_theorem_with_roots_at_the_ends_and_double_roots():
    ends = [BOTTOM, *map(fmpq, (-1, 0, 1, 2)), TOP]
    for roots in itertools.combinations_with_replacement((-1, 0, 1), 3):
        for (low, high), sign in itertools.product(itertools.combinations(ends, 2), (1, -1)):
            poly = math.prod((fmpq_poly([-root, 1]) for root in roots), start=sign)
            grid = [t for k in range(-6, 7) if low <= (t := fmpq(k, 2)) <= high]
            assert _nonnegative(poly, Interval(low, high)) == all(poly(t) >= 0 for t in grid)


def test_inner_work_comes_out_of_the_outer_allowance():
    with allowance(100):
        assert attempt(0.5, lambda: [spend(20) for _ in range(9)]) is None
        assert remaining() == 60
        with pytest.raises(OutOfWork):
            spend(61)
