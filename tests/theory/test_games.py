"""Small games that break careless certificates, and games whose k is known."""

import numpy as np
import pytest
from sympy import symbols

import games
import theory
import vilab as vl
from games.models.charging import paper_example, paper_scenarios
from tests.theory.cases import CASES, a, c, degenerate, pair, rotation, study, x1, x2
from tests.theory.programs import floor_draws, floor_risk

RULES = ("inspection", "ties", "greedy", "pick_to_learn")


def alone(f, g, uncertainty, scenarios):
    return games.ScenarioGame([games.Player([x1], f, vl.Box([0], [1]))], g, uncertainty, scenarios)


def bilinear(draws):
    return pair(x1 * x2, -x1 * x2, a * x1, [a], np.reshape(draws, (-1, 1)))


@pytest.mark.parametrize("rule", [None, *RULES])
def test_a_scenario_without_weight_can_be_needed(rule):
    game = alone(0, a * (1 - 2 * x1), [a], [[0], [1]])
    certificate = theory.certify(game, rule=rule)
    assert certificate.equilibrium.x == pytest.approx([0.5], abs=1e-7)
    assert certificate.equilibrium.weights == pytest.approx([1, 0], abs=1e-7)
    assert game.subset([0]).solve().x == pytest.approx([0], abs=1e-7)
    assert certificate.compression == [0, 1]


def test_a_copy_can_move_the_equilibrium():
    assert bilinear([1, -1]).solve().x == pytest.approx([0, 0], abs=1e-7)
    game = bilinear([1, -1, 1])
    certificate = theory.certify(game)
    assert certificate.equilibrium.x == pytest.approx([0, -1 / 11], abs=1e-7)
    assert (certificate.rule, certificate.compression) == ("ties", [0, 1, 2])
    greedy = theory.certify(game, rule="greedy")
    assert (greedy.bound, greedy.compression) == ("general", [0, 1, 2])
    with pytest.raises(vl.ModelError, match="only for a regular"):
        theory.certify(game, rule="inspection")


def test_a_monotone_game_can_need_every_scenario():
    game = bilinear(np.random.default_rng(0).uniform(-1, 1, 12))
    certificate = theory.certify(game)
    assert (certificate.size, certificate.epsilon) == (12, 1)
    assert theory.support(game) == theory.Support(list(range(12)), degenerate=False)
    with pytest.raises(vl.ModelError, match="needs a regular problem"):
        theory.certify_a_priori(game)


def test_the_variational_equilibrium_is_the_one_certified():
    first, second = (x1 - 0.5) ** 2 / 2, (x2 - 0.5) ** 2 / 2
    game = pair(first, second, a * (x1 - x2), [a], [[1], [-1]] * 20)
    certificate = theory.certify(game)
    assert certificate.equilibrium.x == pytest.approx([0.5, 0.5], abs=1e-7)
    assert (certificate.rule, certificate.size) == ("inspection", 2)
    assert sorted(np.remainder(certificate.compression, 2)) == [0, 1]
    assert theory.certify(game, rule="ties").size == 40


@pytest.mark.parametrize("rule", [None, "ties"])
def test_one_weight_does_not_certify_fifty_ties(rule):
    x, picks = symbols("x:50"), symbols("e:50")
    u, j = floor_draws(np.random.default_rng(0), 500).T
    game = games.ScenarioGame(
        [games.Player(x, 0, vl.Box(np.zeros(50), np.full(50, 3)))],
        a + sum(pick * (1 - variable) for pick, variable in zip(picks, x, strict=True)),
        [a, *picks],
        np.column_stack([u, j[:, None] == np.arange(50)]),
    )
    certificate = theory.certify(game, rule=rule)
    equilibrium = certificate.equilibrium
    assert np.count_nonzero(equilibrium.weights > 1e-6) == 1
    assert certificate.size == len(set(j))
    assert theory.risk_bound(1, 500, 1e-6) < floor_risk(equilibrium) <= certificate.epsilon


def test_the_cost_can_get_worse_while_the_equilibrium_stays():
    draws = np.random.default_rng(0).random((19, 1))
    game = alone(x1, a, [a], draws)
    certificate = theory.certify(game)
    assert certificate.compression == [draws.argmax()]
    measured = theory.validate(game, certificate, lambda rng, m: rng.random((m, 1)), 5000, seed=1)
    assert measured.equilibrium.violations == 0 < measured.cost.violations
    assert measured.cost.lower < 1 - draws.max() < measured.cost.upper
    repeated = theory.coverage(
        game, lambda rng, m: rng.random((m, 1)), 150, risk=lambda found: 1 - found.worst_cost
    )
    assert repeated.risks.mean() == pytest.approx(1 / 20, rel=0.25)


def test_only_some_dearer_scenarios_upset_a_corner():
    # x* = 0 stays an equilibrium under g = a x + c exactly when 1 + a ≥ 0.
    game = alone(x1, a * x1 + c, [a, c], [[0, 0]])
    fresh = np.random.default_rng(0).normal(size=(3000, 2))
    measured = theory.validate(game, game.solve(), fresh, batch=700)
    assert measured.cost.violations == np.sum(fresh[:, 1] > 0)
    assert measured.equilibrium.violations == np.sum((fresh[:, 1] > 0) & (fresh[:, 0] < -1))


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize("copies", [1, 7])
@pytest.mark.parametrize("k", [1, 3, 6])
def test_k_is_exact_when_each_of_k_slots_has_one_dear_day(k, copies, unit):
    rng = np.random.default_rng(k)
    prices = rng.uniform(0, 0.01, (60, k))
    dear = rng.choice(60, k, replace=False)
    prices[dear, np.arange(k)] = rng.uniform(1, 2, k)
    game = games.ev_charging(1e-3 * unit, 0, 0, unit * np.tile(prices, (copies, 1)), 9, [2, 3, 5])
    for rule in (None, "greedy"):
        found = theory.certify(game, rule=rule).compression
        assert sorted(np.remainder(found, 60)) == sorted(dear)
    assert theory.certify(game, rule="ties").size == k * copies


def test_an_idle_fleet_needs_one_scenario():
    game = games.ev_charging(1, 0, 0, np.random.default_rng(0).random((300, 4)), 5, [0, 0])
    assert theory.certify(game).size == 1


def test_unlike_scenarios_that_tie_are_degenerate():
    game = degenerate()[0].with_scenarios([[-2, 1], [-1, 1], [1, 1], [3, 1], [5, 0]])
    assert theory.support(game) == theory.Support([], degenerate=True)
    assert theory.certify(game).size == 2
    assert theory.certify(game, rule="ties").compression == [0, 1, 2, 3]


@pytest.mark.parametrize(("stiffness", "rule"), [(1, "inspection"), (0, "ties")])
def test_the_rule_follows_from_what_is_proved(stiffness, rule):
    game, draw, _ = rotation(stiffness)
    certificate = theory.certify(game.with_scenarios(draw(np.random.default_rng(0), 50)))
    assert (certificate.rule, certificate.assumptions[0].status) == (rule, "proved")


def test_convexity_in_the_drawn_scenarios_is_not_taken_for_all():
    game = alone((x1 - 1) ** 2, a * x1**2, [a], [[1], [2], [3]])
    assert theory.certify(game).rule == "pick_to_learn"


@pytest.mark.parametrize("seed", range(4))
def test_the_papers_example(seed):
    game = paper_example(seed=seed)
    certificate = theory.certify(game)
    assert certificate.solves == 2
    assert certificate.compression == theory.support(game).indices
    fresh = paper_scenarios(20, 24, 5000, seed=100)
    total = certificate.equilibrium.strategies.sum(0)
    dearer = np.sum((fresh[0] @ total**2 + fresh[1] @ total) / 20 > certificate.cap)
    assert theory.validate(game, certificate, fresh).cost.violations == dearer
    assert dearer / 5000 < certificate.epsilon


@pytest.mark.parametrize("name", CASES)
def test_a_small_coverage_study(name):
    found = study(name, draws=20)
    assert found.rate <= 0.05
    assert found.epsilons.mean() < 0.3


def test_german_prices(outside_data):
    path = outside_data("prices/de_lu_price_load_2021-2025_hourly.csv")
    prices = games.read_prices(path, "price_eur_per_mwh").to_numpy() / 1000
    energy = np.linspace(5, 35, 20)
    game = games.ev_charging(0.004 / 20, 0, 0, 20 * prices, 11, energy, energy)
    assert theory.backtest(game.subset(np.arange(730))).contradicted
    bills = game.scenario_costs(game.subset(np.arange(90)).solve())
    assert 0.04 <= theory.daily_cap(bills, 0.05).rate <= 0.06


@pytest.mark.parametrize("rule", [None, "pick_to_learn", "greedy"])
@pytest.mark.parametrize(
    ("f", "g"),
    [
        ((x1 - 1) ** 2, 1e9 + a * x1 + c),
        ((1e9 * x1 - 3) ** 2, 1e9 * a * x1 + c),
        (1e12 * (x1 - 1) ** 2, c - 2 ** (12 * a) * x1),
    ],
    ids=["a large constant", "a small unit", "outliers far below"],
)
def test_large_terms_in_the_cost_hide_no_violation(f, g, rule):
    game = alone(f, g, [a, c], np.random.default_rng(0).normal(size=(300, 2)))
    certificate = theory.certify(game, rule=rule)
    assert game.scenario_costs(certificate.equilibrium).max() <= certificate.cap + 1e-6
    assert certificate.tolerance < 1e-3


def test_a_rough_solve_widens_the_ties():
    game = paper_example(3, 6, 20, seed=12)
    ties = theory.certify(game, rule="ties").compression
    rough = game.solve(vl.algorithms.extragradient(), tol=1e-5, select=None)
    assert np.ptp(game.scenario_costs(rough)[ties]) < game.tie_tolerance(rough) / 10
