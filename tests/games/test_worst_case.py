import pickle

import numpy as np
import pytest
from sympy import Symbol, exp, symbols

import games
import theory
import vilab as vl
from games import Player, ScenarioGame
from vilab.linalg import LowRank

x, y, s, t, wish, theta = symbols("x y s t wish theta")
slope = Symbol("slope", positive=True)
N, n = 3, 2
RNG = np.random.default_rng(0)
WISHES, LOAD = RNG.uniform(1, 3, (N, n)), RNG.normal(1, 1, (30, n))
COST = (x - wish) ** 2 + x * s / N
CROWD = games.AggregativeGame(x, s, COST, vl.Box(0, 3), N, {wish: WISHES}, slots=n)


def test_an_expression_in_the_sum_is_the_game_written_out():
    game = CROWD.with_worst_case(exp((s + theta) / 4), theta, LOAD)
    xs, thetas = np.reshape(symbols(f"x:{N * n}"), (N, n)), symbols(f"theta:{n}")
    total = xs.sum(axis=0)
    players = [
        Player(list(own), sum((own - wishes) ** 2 + own * total / N), vl.Box(0, 3))
        for own, wishes in zip(xs, WISHES, strict=True)
    ]
    g = sum(exp((one + other) / 4) for one, other in zip(total, thetas, strict=True))
    found, expected = game.solve(), ScenarioGame(players, g, thetas, LOAD).solve()
    assert found.solution.x == pytest.approx(expected.solution.x, abs=1e-7)
    assert found.is_nash
    assert found.regret().max() < 1e-7
    assert isinstance(game.lift.jacobian(found.solution.x), LowRank)
    assert pickle.loads(pickle.dumps(game)).solve().x == pytest.approx(found.x)
    called = CROWD.with_worst_case(lambda s, load: np.exp((s + load) / 4).sum(), None, LOAD)
    assert called.solve().x == pytest.approx(found.x, abs=1e-6)

    certificate, fresh = theory.certify(game), np.random.default_rng(1).normal(1, 1, (500, n))
    assert certificate.rule == "inspection"
    assert game.premises().aggregate == n
    dearer = np.exp((found.strategies.sum(axis=0) + fresh) / 4).sum(axis=1) > certificate.cap
    assert theory.validate(game, certificate, fresh).cost.violations == dearer.sum() > 0


def test_symbols_and_parameters_may_differ_by_slot():
    slopes, tariff = np.linspace(0.1, 0.2, 30), np.array([0.5, 2])
    crowd = games.AggregativeGame(x, s, COST, vl.Box(0, 3), N, {wish: 2, y: tariff}, slots=n)
    table = {theta: LOAD, slope: slopes}
    game = crowd.with_worst_case(s * (slope * y * s + theta), [slope, theta], table)
    for values in tariff, 3.0:
        by_hand = vl.QuadraticCosts(np.outer(slopes, values * np.ones(n)), LOAD)
        found = game.with_parameters({y: values}).solve()
        assert found.x == pytest.approx(crowd.with_worst_case(by_hand).solve().x, abs=1e-7)
    assert game.check_assumptions().status == "proved"


def test_convexity_is_never_read_off_the_draws():
    game = CROWD.with_worst_case(theta * s**2, theta, [0.1, 0.2])
    assert game.solve().is_nash
    assert theory.certify(game).rule == "pick_to_learn"
    declared = CROWD.with_worst_case(theta * s**2, theta, [0.1, 0.2], convex=True)
    assert declared.premises().regular.declared


def test_an_expression_in_other_games():
    players = [Player(v, v**2, vl.Box(-5, 5)) for v in (x, y)]
    nash = games.NashGame(players).with_worst_case((x + y - theta) ** 2, theta, [1, 2, 6])
    pairs = games.AggregativeGame([x, y], [s, t], x**2 + y**2, vl.Box(-5, 5), 1)
    summed = pairs.with_worst_case((s + t - theta) ** 2, theta, [1, 2, 6])
    for game in nash, summed:
        assert theory.certify(game).equilibrium.x == pytest.approx([1.75, 1.75])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((x * theta, theta, LOAD), "write it in s, not x"),
        ((wish * s * theta, theta, LOAD), "wish differs by player"),
        ((s * theta, theta, LOAD.T), r"or \(M, 2\)"),
        ((s * slope, slope, LOAD), "must be positive"),
        ((s * theta, theta), "no scenarios"),
        ((s**2, s, LOAD), "cannot be uncertain"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(vl.ModelError, match=message):
        CROWD.with_worst_case(*arguments)


def test_a_callable_is_differenced_in_x_alone_and_within_its_bounds():
    calls = []

    def cost(v):
        calls.append(v[0])
        return (v[0] - 4) ** 2

    player = Player(1, cost, vl.Box(0, 3), convex=True)
    draws = np.linspace(0, 1, 2000)
    game = ScenarioGame([player], lambda v, theta: v[0] * theta[0], None, draws, convex=True)
    assert game.solve().x == pytest.approx([3])
    assert len(calls) < len(draws)
    assert 0 <= min(calls) <= max(calls) <= 3
