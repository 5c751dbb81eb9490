import pickle

import numpy as np
import pytest
from sympy import Max, Piecewise, Symbol, symbols

import games
import vilab as vl
from games import Player, ScenarioGame
from tests.games.instances import uncertain_targets

x, y, a, theta, phi = symbols("x y a theta phi")
SQUARE = vl.Box(-1, 1)


def targets(scenarios, **options):
    players = [Player(v, a * v**2, vl.Box(-5, 5)) for v in (x, y)]
    return ScenarioGame(
        players, (x + y - theta) ** 2, theta, scenarios, parameters={a: 1}, **options
    )


def test_a_tie_without_weight():
    game = ScenarioGame([Player(x, 0, vl.Box(0, 1))], theta * (1 - 2 * x), theta, [0, 1])
    found = game.solve()
    assert [*found.x, *found.weights, found.worst_cost] == pytest.approx([0.5, 1, 0, 0], abs=1e-8)
    assert game.subset([0]).solve().x == pytest.approx([0], abs=1e-8)


@pytest.mark.parametrize(("draws", "expected"), [([1, -1], [0, 0]), ([1, -1, 1], [0, -1 / 11])])
def test_a_copy_moves_the_selection(draws, expected):
    game = ScenarioGame(
        [Player(x, x * y, SQUARE), Player(y, -x * y, SQUARE)], theta * x, theta, draws
    )
    found, premises = game.solve(), game.premises()
    assert found.x == pytest.approx(expected, abs=1e-8)
    assert found.regret().max() < 1e-8
    assert premises.monotone and premises.regular.status != "proved"
    assert 1e-10 < game.tie_tolerance(found) < 1e-6


def test_nash_equilibria_that_solve_no_vi():
    players = [Player(v, (v - 0.5) ** 2 / 2, SQUARE) for v in (x, y)]
    game = ScenarioGame(players, theta * (x - y), theta, [1, -1])
    assert game.solve().x == pytest.approx([0.5, 0.5])
    assert game.regret([-0.3, -0.3]) == pytest.approx([0, 0], abs=1e-9)
    assert game.regret([-1, -1]) == pytest.approx([0.125, 0.125])


def test_shared_prices_and_sensitivity():
    found = targets([1, 2, 6], shared=vl.Polyhedron([[1, 1]], [2])).solve()
    assert [*found.x, *found.prices, found.worst_cost] == pytest.approx([1, 1, 6, 16])
    assert found.regret().max() < 1e-8
    game = pickle.loads(pickle.dumps(targets([5, 6])))
    assert game.solve().sensitivity(a) == pytest.approx([-6 / 9] * 2)  # x = 6/(2 + a)
    assert game.with_scenarios([[3]]).solve().x == pytest.approx([1, 1])
    assert game.social_optimum().x == pytest.approx([2.4, 2.4])


@pytest.mark.parametrize(
    "g",
    [
        lambda v, t: (v[0] - t[0]) ** 2 + (v[1] - t[1]) ** 2,
        lambda v, t: ((v - t) ** 2).sum(axis=-1),
        lambda v, t: float(np.linalg.norm(v - t)) ** 2,
    ],
)
@pytest.mark.parametrize("count", [2, 30])
def test_callables(g, count):
    draws = np.random.default_rng(0).normal(size=(count, 2))
    called = [Player(1, lambda v, i=i: v[i] ** 2 + i * v[0] * v[1], convex=True) for i in (0, 1)]
    written = [Player(x, x**2), Player(y, y**2 + x * y)]
    found = ScenarioGame(called, g, None, draws, convex=True).solve()
    expected = ScenarioGame(written, (x - theta) ** 2 + (y - phi) ** 2, [theta, phi], draws).solve()
    assert found.x == pytest.approx(expected.x, abs=1e-7)
    assert found.weights == pytest.approx(expected.weights, abs=1e-7)
    assert found.is_nash and found.regret().max() < 1e-7


def test_premises_hold_for_every_scenario_and_not_just_these():
    def game(symbol):
        return ScenarioGame([Player(x, (x - 1) ** 2, SQUARE)], symbol * x**2, symbol, [1, 3])

    assert game(theta).solve().x == pytest.approx([0.25])
    assert game(theta).solve().is_nash
    assert game(theta).premises().monotone.status != "proved"
    assert game(Symbol("theta", positive=True)).premises().regular
    lifted = game(theta).vi
    assert vl.check_monotone(lifted.F, lifted.X).status == "proved"
    premises = targets([1]).premises()
    assert premises.convex_potential and premises.aggregate == 1
    with pytest.raises(vl.ModelError, match="not convex"):
        game(theta).with_scenarios([-3]).solve()


def test_piecewise_costs():
    for g in (
        Max(x + y - theta, 0) ** 2,
        Piecewise(((x + y - theta) ** 2, x + y > theta), (0, True)),
    ):
        game = ScenarioGame([Player(v, (v - 2) ** 2) for v in (x, y)], g, theta, [1, 2, 6])
        assert game.solve().x == pytest.approx([1, 1])
        assert game.premises().aggregate == 1


def test_an_open_parameter():
    game = ScenarioGame(
        [Player(x, x**2, SQUARE)], a * (x - theta) ** 2, theta, [1], parameters={a: None}
    )
    assert game.premises().monotone.condition is not None
    with pytest.raises(vl.ModelError, match="no value for a"):
        game.solve()
    assert game.with_parameters({a: 1}).solve().x == pytest.approx([0.5])


def test_a_game_that_is_not_monotone_is_solved_without_selection():
    players = [Player(x, x**2 + 5 * x * y, SQUARE), Player(y, y**2 - y, SQUARE)]
    game = ScenarioGame(players, theta * x, theta, [1, 2])
    assert game.solve().x == pytest.approx([-1, 0.5])
    assert game.premises().monotone.status == "refuted"


@pytest.mark.parametrize("tol", [1e-4, 1e-8])
def test_another_method(tol):
    found = targets([1, 2, 6, 6]).solve(vl.algorithms.extragradient(), tol=tol)
    assert found.x == pytest.approx([1.75, 1.75], abs=100 * tol)
    assert found.weights == pytest.approx([0.15, 0, 0.425, 0.425], abs=100 * tol)


def test_patrol_has_no_potential():
    rng = np.random.default_rng(0)
    posts, incidents = rng.normal(size=(4, 2)), 3 * rng.normal(size=(200, 2))
    game = games.patrol(posts, incidents)
    found, premises = game.solve(), game.premises()
    v, target = found.strategies, found.weights @ incidents
    force = 2 * (v - posts) + (v - np.roll(v, -1, axis=0)) + (v - target) / 2
    costs = np.square(v[None] - incidents[:, None]).sum(axis=2).mean(axis=1)
    assert np.abs(force).max() < 1e-8
    assert costs[found.weights > 0] == pytest.approx(costs.max(), rel=1e-9)
    assert premises.regular and premises.aggregate is None
    assert premises.convex_potential.status != "proved"


def test_many_scenarios():
    game = uncertain_targets(20_000)
    found = game.solve()
    assert found.x == pytest.approx(game.subset(np.flatnonzero(found.weights)).solve().x, abs=1e-8)
    assert found.worst_cost == game.scenario_costs(found).max()
    assert found.regret().max() < 1e-6


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            lambda: games.harker().with_worst_case(
                vl.QuadraticCosts([[1, -1]], [[0, 0]]), convex=True
            ),
            "negative",
        ),
        (lambda: targets([]), "no scenarios"),
        (lambda: targets([1, np.nan]), "scenario 1"),
        (lambda: targets([[1, 2]]), "a column for each of .theta."),
        (lambda: ScenarioGame([Player(x, x)], phi * x, theta, [1]), "uncertain_cost has phi"),
        (lambda: ScenarioGame([Player(x, theta * x)], x, theta, [1]), "only uncertain_cost may"),
        (lambda: ScenarioGame([Player(x, x)], x, x, [1]), "both the uncertainty and player 0"),
        (lambda: ScenarioGame([Player(x, x)], x, Symbol("t", positive=True), [1, 0]), "scenario 1"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(vl.ModelError, match=message):
        build()
