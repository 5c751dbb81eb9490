"""Monotonicity's relatives."""

import numpy as np
import pytest
import sympy as sp
from sympy import Abs, Max, exp, log, sign, sin, tanh

import vilab as vl
from tests.verify.cases import box, gap, gradient, one, x, y, z
from vilab import verify

a, b = sp.symbols("a b")
SOFTMAX = gradient(log(exp(x) + exp(y)), [x, y])


@pytest.mark.parametrize(
    "F", [one(x**3), one(x - sin(x)), one(exp(x)), gradient((x**2 + y**2) ** 2, [x, y])]
)
def test_strict_but_not_strong(F):
    assert verify.check_strictly_monotone(F)
    assert verify.check_strongly_monotone(F).status != "proved"


@pytest.mark.parametrize(
    "F", [one(Max(x, 0)), vl.Symbolic([x + 2 * y, y], [x, y]), vl.Symbolic([x, x * 0], [x, y])]
)
def test_monotone_but_not_strict(F):
    verdict = verify.check_strictly_monotone(F)
    assert verdict.status == "refuted"
    assert gap(F, verdict.witness) == 0
    assert (verdict.witness[0] != verdict.witness[1]).any()


def test_softmax_is_flat_along_the_ones():
    assert verify.check_strictly_monotone(SOFTMAX).status != "proved"


def test_strong_only_along_the_hull():
    F = vl.Affine(np.diag([1.0, 0]))
    assert verify.check_strongly_monotone(F, vl.Simplex(2)).modulus == 0.5
    assert not verify.check_strongly_monotone(F)


def test_a_given_modulus():
    F = one(x**3 - x)
    assert verify.check_strongly_monotone(F, box(1, 2), 2)
    assert not verify.check_strongly_monotone(F, box(1, 2), 2.001)
    assert verify.check_strongly_monotone(one(a * x), modulus=3).condition == (a >= 3)


@pytest.mark.parametrize(
    ("F", "X", "least"),
    [
        (one(x**3), box(-1, 2), 12),
        (one(Abs(x) - 2 * x), None, 3),
        (SOFTMAX, None, 0.5),
        (vl.Symbolic([sin(x) + y, sp.atan(y)], [x, y]), None, (1 + 5**0.5) / 2),
        (vl.Affine([[1, 1], [1, 1]]), vl.Simplex(2), 0),
        (vl.Affine(np.diag(np.arange(100.0))), None, 99),
    ],
)
def test_lipschitz_constants(F, X, least):
    assert least <= verify.check_lipschitz(F, X).constant <= 1.02 * least


def test_what_is_not_lipschitz():
    assert verify.check_lipschitz(one(x**3)).status == "unknown"
    assert verify.check_lipschitz(one(x + sign(x))).status == "unknown"
    u, v = verify.check_lipschitz(one(x**3), box(0, 1), 2.9).witness
    assert abs(u**3 - v**3) > 2.9 * abs(u - v)


def test_a_declared_lipschitz_constant_is_shown_as_declared():
    verdict = verify.check_lipschitz(2 * vl.Function(np.sin, 1).declare(lipschitz=1))
    assert (verdict.constant, verdict.declared) == (2, True)


@pytest.mark.parametrize(
    ("F", "best"),
    [
        (one(tanh(x)), 1),
        (SOFTMAX, 2),
        (vl.Affine([[1, 1], [-1, 1]]), 0.5),
        (vl.Affine(np.ones((50, 50))), 0.02),
    ],
)
def test_cocoercivity_constants(F, best):
    assert 0.98 * best <= verify.check_cocoercive(F).constant <= best


def test_what_is_not_cocoercive():
    assert not verify.check_cocoercive(vl.Affine([[0, 1], [-1, 0]]))
    assert not verify.check_cocoercive(one(tanh(x)), constant=1.1)
    assert verify.check_cocoercive(one(x**3)).status == "unknown"


@pytest.mark.parametrize(
    "cost",
    [
        x**3 * y + a * y**2,
        log(exp(x) + exp(y)),
        x * log(x) + sin(x * y) + (x - y) ** 4,
        (x + y) ** sp.Rational(5, 2) - log(y) + exp(2 * x),
    ],
)
def test_the_potential_is_recovered(cost):
    potential = verify.find_potential(gradient(cost, [x, y]), box(1, 2, 2)).potential
    assert not potential.has(sp.Integral)
    assert not sp.expand(potential - cost).has(x, y)


def test_a_potential_with_no_closed_form_is_a_line_integral():
    potential = verify.find_potential(one(exp(-(x**2)))).potential
    assert float(potential.subs(x, 1).evalf()) == pytest.approx(0.746824132812427)


def test_potentials_that_exist_only_sometimes():
    turn = vl.Symbolic([y, -x], [x, y])
    assert not verify.find_potential(turn)
    along = verify.find_potential(turn, vl.Simplex(2)).potential
    assert sp.expand(along.subs(y, 1 - x).diff(x)) == 1
    assert verify.find_potential(vl.Symbolic([a * y, b * x], [x, y])).condition == sp.Eq(a - b, 0)
    assert verify.find_potential(vl.Function(np.exp, 2)).status == "unknown"


@pytest.mark.parametrize(
    ("matrix", "sizes"),
    [
        ([[1, 9, 0], [0, 1, 9], [0, 0, 1]], [1, 1, 1]),
        ([[0, 3], [-1, 0]], [1, 1]),
        ([[2, 1, 30], [1, 2, 0], [0, 0.01, 1]], [2, 1]),
    ],
)
def test_rosens_weights(matrix, sizes):
    assert not verify.check_monotone(vl.Affine(matrix))
    weights = verify.find_weights(vl.Affine(matrix), sizes=sizes).weights
    weighted = np.repeat(weights, sizes)[:, None] * matrix
    assert min(weights) > 0
    assert np.linalg.eigvalsh(weighted + weighted.T)[0] >= 0


def test_weights_for_a_nonlinear_game_and_for_none():
    assert verify.find_weights(vl.Symbolic([x**3 + x + 9 * y, y + sin(x) / 99], [x, y])).strict
    assert verify.find_weights(vl.Affine([[1, 2], [2, 1]])).status == "unknown"
    assert verify.find_weights(vl.Affine([[1, 0], [0, -1]])).status == "refuted"
    with pytest.raises(vl.ModelError, match="add up"):
        verify.find_weights(vl.Affine([[1]]), sizes=[2])


def test_convexity():
    assert verify.check_convex(x**2 / y, [x, y], vl.Box([-np.inf, 0], np.inf))
    assert verify.check_convex(Abs(x - y) + Max(x, 0) ** 2, [x, y])
    u, v = verify.check_convex(x**2 * y + z, [x, y, z], own=x).witness
    assert u[1] == v[1] < 0


@pytest.mark.parametrize(
    "cost", [sign(x), x**2 + sp.sqrt(Abs(x)), -log(x), -Abs(x) + x**2, 1 / x**2]
)
def test_a_cost_that_jumps_or_has_a_pole_is_not_proved_convex(cost):
    assert verify.check_convex(cost, x, box(-1, 1), work=100_000).status != "proved"


def test_the_condition_for_a_margin_is_strict():
    verdict = verify.check_strongly_monotone(vl.Symbolic([a * x + b * y, y], [x, y]))
    assert (verdict.condition, verdict.exact) == ((a > 0) & (4 * a > b**2), True)


def test_a_gradient_taken_in_floats_has_its_potential():
    for c in np.random.default_rng(0).random(5):
        potential = verify.find_potential(gradient(c * x**3 * y**7, [x, y])).potential
        assert float(potential.subs({x: 1, y: 1})) == pytest.approx(c)
