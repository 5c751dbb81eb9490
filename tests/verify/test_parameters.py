import itertools

import pytest
import sympy as sp
from sympy import symbols

import vilab as vl
from games.assumptions import check_aggregative
from tests.verify.cases import banded, box, gradient, one, x, y
from vilab.verify import check_monotone

a, b, c, s = symbols("a b c s")
N = sp.Symbol("N", integer=True, positive=True)


def assert_same(condition, expected, values=(-3, -2, -1, 0, 1, 2, 3)):
    free = sorted(condition.free_symbols | expected.free_symbols, key=str)
    for point in itertools.product(map(sp.Integer, values), repeat=len(free)):
        at = dict(zip(free, point, strict=True))
        assert condition.xreplace(at) == expected.xreplace(at), at


@pytest.mark.parametrize(
    ("F", "X", "expected"),
    [
        (
            vl.Symbolic([a * x + b * y, c * y], [x, y]),
            None,
            (a >= 0) & (c >= 0) & (4 * a * c >= b**2),
        ),
        (one(a * x**3 + b * x**2 + c * x), None, (a >= 0) & (c >= 0) & (3 * a * c >= b**2)),
        (one(x + a * sp.sin(x)), None, abs(a) <= 1),
        (one(x**3 + a * x), box(1, 2), a >= -3),
        (one(a * x**2 + b * x), box(-1, 1), b >= 2 * abs(a)),
        (vl.Symbolic([a * x, b * y], [x, y]), vl.Simplex(2), a + b >= 0),
        (banded(lambda u, v, w: a * v + b * (u + w), 3), None, (a >= 0) & (a**2 >= 2 * b**2)),
        (one(x**a), box(1, 2), a >= 0),
    ],
)
def test_exact_conditions(F, X, expected):
    verdict = check_monotone(F, X)
    assert (verdict.status, verdict.exact) == ("unknown", True)
    assert_same(verdict.condition, expected)
    assert verdict.condition.subs(verdict.counterexample) is sp.false


@pytest.mark.parametrize(
    ("F", "X"),
    [
        (one(x**3 + x**2 + a * x + sp.sin(x)), box(-1, 1)),
        (banded(lambda u, v, w: a * v - u - w, 60), None),
    ],
)
def test_a_sufficient_condition_says_so_and_suffices(F, X):
    verdict = check_monotone(F, X)
    assert not verdict.exact
    assert "; holds if" in repr(verdict)
    least = min(k for k in range(-5, 6) if verdict.condition.subs(a, k))
    assert check_monotone(F.subs({a: least}), X)


def test_assumptions_are_used():
    p, q = symbols("p q", positive=True)
    assert check_monotone(vl.Symbolic([p * x + b * y, q * y - b * x], [x, y])).strict
    assert not check_monotone(one(sp.Symbol("r", nonnegative=True) * x)).strict
    assert check_monotone(one(-p * x)).status == "refuted"
    verdict = check_monotone(vl.Symbolic([p * x + b * y, q * y], [x, y]))
    assert verdict.condition == (4 * p * q >= b**2)
    assert verdict.latex() == r"4 p q \geq b^{2}"


def test_the_condition_does_not_depend_on_how_the_map_is_composed():
    assert_same(check_monotone(2 * one(a * x) + vl.Affine([[4]])).condition, a >= -2)


def test_the_charging_game_for_any_fleet_and_any_slopes():
    own, total, b0, bm = (symbols(f"{name}:24") for name in ("x", "s", "b", "c"))
    a0, am = symbols("A:24", positive=True), symbols("M:24", nonnegative=True)

    def bill(amounts, slopes, prices):
        return sum(
            v * (k * t + p) for v, k, t, p in zip(amounts, slopes, total, prices, strict=True)
        )

    verdict = check_aggregative(
        bill(own, a0, b0), own, total, vl.Orthant(24), N, bill(total, am, bm) / N
    )
    assert (verdict.status, verdict.strict) == ("proved", True)


def written_out(cost, count):
    v = symbols(f"v:{count}")
    return vl.Symbolic([cost.subs({x: t, s: sum(v), N: count}).diff(t) for t in v], v)


@pytest.mark.parametrize("count", [2, 3, 5])
def test_the_condition_for_any_number_agrees_with_the_game_written_out(count):
    cost = a * x**2 + b * x * s + s**2 / N
    general = check_aggregative(cost, x, s, players=N)
    assert general.exact
    assert_same(
        general.condition.subs(N, count), check_monotone(written_out(cost, count)).condition
    )


@pytest.mark.parametrize(
    "cost", [x**4 + x * s, x**2 + x * sp.exp(s / N) / 4, x**3 + (x - s / N) ** 2 / 9]
)
def test_nonlinear_like_players(cost):
    verdict = check_aggregative(cost, x, s, box(1, 2), N)
    assert verdict.status == "proved"
    F = written_out(cost, 4)
    for point in box(1, 2, 4).sample(20, seed=0):
        J = sp.Matrix(F.jacobian(point).toarray())
        assert (J + J.T - 2 * (verdict.modulus - 1e-9) * sp.eye(4)).is_positive_definite


def test_a_crowd_can_break_what_a_few_players_keep():
    cost = 50 * x**2 - x * s
    assert check_aggregative(cost, x, s, players=99)
    assert not check_aggregative(cost, x, s, players=100)
    assert check_aggregative(cost, x, s, players=N).condition == (N <= 99)


def test_the_lift_is_monotone_exactly_when_the_moduli_add_up():
    u, v = symbols("u v")
    costs = [b * x**2 / 2 + c * x, b * x**2 / 2 - x]
    pull = gradient(u * costs[0] + v * costs[1], [x]).expressions[0]
    T = vl.Symbolic([a * x + pull, -costs[0], -costs[1]], [x, u, v])
    verdict = check_monotone(T, vl.Product(vl.Reals(1), vl.Simplex(2)))
    assert (verdict.condition, verdict.exact) == (a + b >= 0, True)


def test_like_players_with_a_kink_at_their_mean():
    assert check_aggregative(x**2 - abs(x - s / N) ** 3, x, s, players=N).status != "proved"
