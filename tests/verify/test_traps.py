"""Poles, jumps, kinks, thin sets and floats."""

import random
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from sympy import Abs, Heaviside, Max, Min, Piecewise, Rational, exp, log, sign, sqrt, tan

import vilab as vl
from tests.verify.cases import assert_sound, box, cournot, gap, gradient, linear, one, x, y, z
from vilab.verify import check_monotone

HUBER = Piecewise((-1, x < -1), (x, x < 1), (1, True))


def two(first, second):
    return vl.Symbolic([first, second], [x, y])


@pytest.mark.parametrize(
    ("F", "X"),
    [
        (one(tan(x)), box(-1, 2)),
        (one(x - 1e-9 / (x - 0.3)), box(0, 1)),
        (two(x - 1e-9 / (x**2 + y**2 - 0.5), y), box(0, 1, 2)),
        (two(x - 1e-9 * sign(x - 0.3), y), box(0, 1, 2)),
        (one(x - sign(x)), box(0, 1)),  # the jump is on the boundary
        (one(x + Heaviside(x, 2)), None),  # upward, but by way of a value that is too high
        (one(Piecewise((x, x < 1), (x - Rational(1, 1000), True))), None),
        (one(Piecewise((5, sp.Eq(x, 0)), (x, True))), None),
        (two(x + sign(y), y), None),
        (one(x - 2 * Abs(x)), None),
        (one(x - sp.floor(x)), box(0, 3)),
        (one(x - Heaviside(x) ** Rational(3, 2)), None),
        (two(x - 1e-3 * exp(-1e8 * (x - 0.3) ** 2), y), box(0, 1, 2)),
        (one((x - 1) ** 3 - 1e-9 * x), None),
        (two(x + y**2 / 10**30, y), None),
        (two(x * 10**400 + y, y / 10**500), None),
    ],
)
def test_refuted(F, X):
    verdict = check_monotone(F, X)
    assert verdict.status == "refuted"
    assert_sound(F, X, verdict)


@pytest.mark.parametrize(
    ("F", "X", "modulus"),
    [
        (one(tan(x)), box(-1, 1), 1),
        (one(x + sign(x)), None, 1),
        (one(2 * x - Abs(x)), None, 1),
        (one(HUBER), None, 0),
        (one(x + Max(x, 0) ** Rational(3, 2)), box(-2, -1), 1),
        (two(x * Abs(x) + y, Max(y, 0) ** 2 - x), None, 0),
        (two(Min(x, 1) + x, y + 2 * Heaviside(y) * Max(y, 0)), None, 1),
        (one(sign(x) * sqrt(Abs(x))), None, 0),
        (one(sqrt(x)), box(0, 1), 0.5),
        (two(x, -y), vl.Box([0, 1], [1, 1]), 1),
        (two(x, -y), vl.AffineSet([[1, -2]], [0]), 0.6),
        (two(x, -y), vl.Polyhedron([[1, -2], [-1, 2]], [0, 0]), 0.6),  # an equation in disguise
        (two(x / sqrt(1 + x**2 + y**2), y / sqrt(1 + x**2 + y**2)), None, 0),
    ],
)
def test_proved(F, X, modulus):
    verdict = check_monotone(F, X)
    assert (verdict.status, verdict.modulus) == ("proved", modulus)
    assert_sound(F, X, verdict)


@pytest.mark.parametrize(
    ("F", "X"),
    [
        (one(log(x) + 5), vl.Orthant(1)),
        (one(-1 / x), box(0, 1)),
        (cournot(), vl.Orthant(5)),
        (gradient(x * log(x) + y * log(y) + z * log(z), [x, y, z]), vl.Simplex(3)),
        (gradient(-log(1 - x**2 - y**2), [x, y]), vl.Ball([0, 0], 1)),
    ],
)
def test_undefined_on_the_boundary(F, X):
    verdict = check_monotone(F, X, work=300_000)
    assert verdict.status == "proved"
    assert "undefined on the set's boundary" in repr(verdict)


@pytest.mark.parametrize(
    ("F", "X"),
    [
        (one(log(x)), box(-1, 1)),
        (one(sqrt(x)), None),
        (one(sp.DiracDelta(x)), None),
        (two(7 * x, sp.oo), vl.Simplex(2)),
        (one(Piecewise((x, x > 0))), None),
        (one(Piecewise((x * log(x) + 9 * x, x > 0), (1, True))), box(0, 1)),
        (one(Piecewise((-x / log(1 + x) + 9 * x, x > 0), (0, True))), box(0, 1)),
        (two(x, y + exp(-1 / (x**2 + y**2)) / 9), vl.Box([-1, 0], [1, 1])),
    ],
)
def test_never_proved_with_a_hole(F, X):
    assert check_monotone(F, X, work=200_000).status != "proved"


def test_a_variables_own_assumptions_do_not_shrink_the_set():
    p = sp.Symbol("p", positive=True)
    assert check_monotone(vl.Symbolic([p**2], [p]), box(-1, 1)).status == "refuted"


def test_a_row_repeated_in_floats_does_not_shrink_the_set():
    row = np.random.default_rng(0).uniform(1, 2, 3)
    X = vl.Polyhedron(A_eq=[row, 0.1 * row], b_eq=[1, 0.1], lower=0)
    F = vl.Symbolic([x, -5 * y, z], [x, y, z])
    verdict = check_monotone(F, X)
    assert verdict.status == "refuted"
    assert_sound(F, X, verdict)


def test_a_float_is_the_decimal_that_was_typed():
    assert check_monotone(two(0.1 * x + 0.6 * y, 0.9 * y)).status == "proved"
    assert check_monotone(one(x**2 - 0.2 * x), box(0.1, 1)).status == "proved"
    F = two(x + (2 + 1e-12) * y, y)
    verdict = check_monotone(F)
    assert "rationals" in verdict.proof[0]
    assert gap(F, verdict.witness) == pytest.approx(-1e-12)


def test_exact_numbers_get_no_allowance_for_rounding():
    assert check_monotone(two(x + (2 + Rational(1, 10**40)) * y, y)).status == "refuted"


@pytest.mark.parametrize("make", [linear, vl.Affine])
def test_an_eigenvalue_within_rounding_counts_as_zero(make):
    factor = np.random.default_rng(1).normal(size=(16, 5))
    verdict = check_monotone(make(factor @ factor.T))
    assert (verdict.status, verdict.strict) == ("proved", False)
    assert "within rounding" in repr(verdict)
    assert check_monotone(make(np.diag([1e12, -1e-5]))).status == "refuted"


def test_a_witness_that_floats_cannot_hold_is_given_in_fractions():
    verdict = check_monotone(two(-x, -y), vl.Polyhedron(A_eq=[[3, 7]], b_eq=[1], lower=0))
    assert all(3 * Fraction(u) + 7 * Fraction(v) == 1 for u, v in verdict.witness)


def formula(rng, variables, depth):
    if not depth:
        return rng.choice(variables) - rng.choice([0, 0, Rational(1, 2), *variables[1:]]) + 1
    a, b = (formula(rng, variables, depth - 1) for _ in "ab")
    rules = [sp.sin, sp.atan, sp.tanh, exp, Abs, sign, lambda a: 1 / a, lambda a: sqrt(1 + a**2)]
    return rng.choice([*rules, lambda a: a * b, lambda a: Max(a, 1), lambda a: a**3])(a)


@pytest.mark.parametrize("seed", range(24))
def test_random_formulas_get_no_false_verdict(seed):
    rng = random.Random(seed)
    v = sp.symbols(f"x:{rng.choice([1, 2])}", real=True)
    F = vl.Symbolic([rng.choice([1, 3, 9]) * t + formula(rng, v, rng.choice([1, 2])) for t in v], v)
    X = rng.choice([box(-0.25, 1, F.dim), box(1, 2, F.dim), vl.Ball([0.5] * F.dim, 0.5)])
    verdict = check_monotone(F, X, work=150_000)
    assert verdict.proof
    assert_sound(F, X, verdict)
