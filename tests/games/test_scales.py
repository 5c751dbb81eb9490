"""Answers that must not depend on the units, or on where a numerical step happens to land."""

import networkx as nx
import numpy as np
import pytest
from sympy import Max, Symbol, exp, log, sin, symbols

import games
import vilab as vl
from games import AggregativeGame, NashGame, Player, ScenarioGame
from games.models.charging import paper_arrays

x, y, s, a = symbols("x y s a")


@pytest.mark.parametrize(
    ("cost", "feasible", "best"),
    [
        (lambda v: (v[0] / 1e9 - 2) ** 2 + 1e6, None, 2e9),
        (lambda v: np.cosh(1e6 * v[0] - 2) + 1e6 * v[0], None, (2 - np.arcsinh(1)) / 1e6),
        (lambda v: np.hypot(1, v[0] - 1e5) + v[0] / 2, vl.Box(0, 2e5), 1e5 - 3**-0.5),
    ],
)
def test_a_callable_is_differentiated_on_its_own_scale(cost, feasible, best):
    found = NashGame([Player(1, cost, feasible, convex=True)]).solve()
    assert found.x == pytest.approx([best], rel=1e-7, abs=0)


@pytest.mark.parametrize(
    ("target", "at", "slope"), [(sin(a), 1e5, np.cos(1e5)), (exp(1e6 * a), 0, 1e6), (a**2, 0, 0)]
)
def test_a_parameter_is_differenced_on_its_own_scale(target, at, slope):
    found = NashGame([Player(x, (x - target) ** 2)], parameters={a: at}).solve()
    assert found.sensitivity(a) == pytest.approx([slope], rel=1e-6, abs=1e-9)


def test_a_parameter_may_differ_by_orders_of_magnitude_between_players():
    p = Symbol("p", positive=True)
    found = AggregativeGame(x, s, (x - log(p)) ** 2, vl.Reals(1), 2, {p: [1e-3, 1e3]}).solve()
    assert found.sensitivity(p) == pytest.approx([1e3, 1e-3], rel=1e-6)


def test_a_kink_in_the_parameter_has_no_derivative():
    found = NashGame([Player(x, (x - Max(a, 0)) ** 2)], parameters={a: 0}).solve()
    with pytest.raises(vl.ModelError, match="kink"):
        found.sensitivity(a)


def spiteful(feasible):
    return NashGame([Player(x, (x - 1) ** 2 - 3 * y**2, feasible), Player(y, y**2, feasible)])


def test_the_social_optimum_is_sought_downhill():
    assert spiteful(vl.Box(-1, 2)).social_optimum().cost == pytest.approx(-8)


def test_a_social_cost_that_falls_without_end_has_no_optimum():
    with pytest.raises(vl.SolveError, match="no minimum"):
        spiteful(None).social_optimum()


@pytest.mark.parametrize("power", [0.5, 1, 4])
def test_a_free_road_takes_all_the_traffic(power):
    roads = nx.MultiDiGraph([(0, 1, {"slope": 1, "power": power}), (0, 1, {"base": 0})])
    assert games.routing(roads, {(0, 1): 5}).solve().flows == {(0, 1, 0): 0, (0, 1, 1): 5}


def test_a_callable_that_mixes_a_table_of_scenarios_is_called_on_each():
    def g(v, theta):
        return theta[0] * v[0] + np.sum(np.maximum(v[0] - theta, 0) ** 2)

    draws = np.array([0.97, 0.98, 0.99])
    game = ScenarioGame([Player(1, lambda v: v[0] ** 2, vl.Box(0, 1))], g, None, draws)
    assert game.scenario_costs([1.0]) == pytest.approx(draws + (1 - draws) ** 2, rel=1e-12)


def test_a_scenario_in_which_the_cost_has_no_value_is_named():
    game = ScenarioGame([Player(x, x**2, vl.Box(0, 1))], log(a) * x, a, [1, 2, -1])
    with pytest.raises(vl.ModelError, match="nan in scenario 2"):
        game.solve()


def test_a_large_fleet_with_a_flat_slot_needs_no_path():
    data = paper_arrays(3000, 24, 50)
    data["base_slope"][2] = 0
    game = games.ev_charging(**data)
    assert game.solve().iterations == game.solve(select=None).iterations


def test_a_flat_direction_between_two_vehicles_is_still_selected():
    game = games.ev_charging([0, 0], 0, 1, [[0, 0]], [[4, 4], [2.5, 4]], [2, 4])
    assert game.solve().strategies == pytest.approx(np.array([[1, 1], [2, 2]]), abs=1e-6)


def test_other_scenarios_are_refused_in_the_modeller_s_terms():
    prices = np.ones((3, 2))
    game = games.ev_charging(1, 0, prices, prices, 3, [1, 2])
    with pytest.raises(vl.ModelError, match=r"\(slopes, prices\)"):
        game.with_scenarios(prices)
    with pytest.raises(vl.ModelError, match="no scenarios"):
        game.subset([])
    with pytest.raises(vl.ModelError, match="among 3 scenarios"):
        game.subset([3])
