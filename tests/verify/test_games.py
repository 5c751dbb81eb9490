"""The verifier, through real games."""

import pickle

import numpy as np
import pytest
import sympy as sp

import vilab as vl
from games import Game, NashGame, Player, ScenarioGame, ev_charging
from games.models.charging import paper_example
from tests.verify.cases import box, cournot_game, x, y

a, t = sp.symbols("a t")


def players(first, second, X=None):
    return [Player(x, first, X or box(-1, 1)), Player(y, second, X or box(-1, 1))]


@pytest.mark.parametrize("cost", [-(y**2), y**4 - y**2, y**2 * x, sp.sin(3 * y), y**2 - abs(y)])
def test_solving_a_game_with_a_nonconvex_cost_raises(cost):
    game = NashGame(players(x**2, cost))
    with pytest.raises(vl.ModelError, match=r"not convex.*player 1"):
        game.solve()
    assert game.check_assumptions().status == "refuted"


def test_a_cost_need_be_convex_only_on_the_set_and_in_its_own_variables():
    game = NashGame(players(x**3 - 9 * y**2, y**3 - 12 * y - x**4, box(1, 3)))
    assert game.solve().x == pytest.approx([1, 2])


def test_the_uncertain_cost_can_make_up_for_the_players_own():
    game = ScenarioGame(players(-(x**2), -(y**2)), 2 * (x - t) ** 2 + 2 * y**2, t, [0.1, 0.2])
    report = game.check_assumptions()
    assert (report.status, report.chi_f, report.chi_g) == ("proved", -2, 4)
    assert all(line.verdict for line in report.lines.values())
    assert game.solve().x == pytest.approx([0.2, 0], abs=1e-7)


def test_the_players_can_make_up_for_the_uncertain_cost():
    report = ScenarioGame(players(2 * x**2, 2 * y**2), t * x - y**2, t, [1]).check_assumptions()
    assert (report.status, report.chi_f, report.chi_g) == ("proved", 4, -2)
    assert "χ_g = -2" in repr(report)


def test_the_sum_can_be_monotone_though_the_moduli_do_not_add_up():
    report = ScenarioGame(
        players(2 * x**2, -(y**2)), t * x - x**2 + 2 * y**2, t, [1]
    ).check_assumptions()
    assert (report.status, report["sum"].status) == ("proved", "unknown")


def test_the_scenarios_drawn_prove_nothing_about_the_next():
    game = ScenarioGame(players(x**2, y**2), t * (x + y) ** 2, t, [1, 2])
    report = game.check_assumptions()
    assert (report.status, report.regular.status) == ("unknown", "unknown")
    assert [bool(report.condition.subs(t, value)) for value in (-0.51, -0.5)] == [False, True]
    assert "Pick-to-Learn" in report.consequences["certificates"]
    assert game.is_unique


def test_a_sign_assumption_on_the_uncertainty_is_used_and_no_other():
    p = sp.Symbol("p", positive=True)
    assert (
        ScenarioGame(players(x**2, y**2), p * (x + y) ** 2, p, [1, 2]).check_assumptions().regular
    )
    k = sp.Symbol("k", positive=True, integer=True)
    game = ScenarioGame(players(x**2, -(y**2)), k * y**2, k, [1, 2])
    assert game.check_assumptions().status == "unknown"


def test_a_concave_scenario_raises_only_if_it_makes_the_worst_case_concave():
    with pytest.raises(vl.ModelError, match="scenario 1"):
        ScenarioGame(players(x**2, y**2), t * x**2, t, [-3, -2]).solve()
    hidden = ScenarioGame(players(x**2, y**2), t * x**2, t, [-3, 2])
    assert hidden.convexity.status == "unknown"
    assert "scenario 0" in repr(hidden.check_assumptions())
    assert hidden.check_assumptions().status == "refuted"


def test_a_zero_sum_game_is_monotone_and_not_regular():
    report = ScenarioGame(players(x * y, -x * y), t * x, t, [1, -1]).check_assumptions()
    assert (report.status, report["potential"].status) == ("proved", "refuted")
    assert report.regular.status != "proved"
    assert "ties" in report.consequences["certificates"]


def test_a_convex_potential_makes_a_flat_game_regular():
    report = ScenarioGame(players((x + y) ** 2, (x + y) ** 2), t * x, t, [1]).check_assumptions()
    assert report.regular
    assert sp.expand(report["potential"].potential - (x + y) ** 2) == 0
    assert report.consequences["uniqueness"].startswith("not shown")


def test_cournot():
    report = cournot_game().check_assumptions()
    assert report.status == "proved"
    assert (report["compact"].status, report["differentiable"].status) == ("refuted", "unknown")
    assert report.consequences["uniqueness"] == "there is at most one Nash equilibrium"
    assert cournot_game(box(1, 100)).check_assumptions()["twice_differentiable"]


def test_a_kink_is_not_called_differentiable():
    report = NashGame(players(sp.Max(x, 0) ** 2, y**2)).check_assumptions()
    assert (report["differentiable"].status, report["twice_differentiable"].status) == (
        "proved",
        "unknown",
    )
    assert NashGame(players(abs(x), y**2)).check_assumptions()["differentiable"].status == "unknown"


def test_weights_are_offered_when_the_game_is_not_monotone():
    report = NashGame(players(x**2 + 16 * x * y, y**2 - x * y)).check_assumptions()
    assert (report.status, report["weights"].weights) == ("refuted", (1, 16))
    assert "Rosen" in report.consequences["uniqueness"]


def test_an_open_parameter_gives_a_condition_in_every_format():
    report = NashGame(players(x**2 + a * x * y, y**2), parameters={a: None}).check_assumptions()
    assert report.condition == (a**2 <= 16)
    assert "holds exactly when a**2 <= 16" in repr(report)
    assert r"$a^{2} \leq 16$" in report.latex()
    assert r"$a^{2} \leq 16$" in report._repr_html_()
    assert report.latex().isascii()
    with pytest.raises(ValueError, match="unknown"):
        bool(report)


def test_a_players_name_stays_text_in_a_notebook():
    game = NashGame([Player(x, -(x**2), box(0, 1), name="<script>")])
    assert "<script>" not in game.check_assumptions()._repr_html_()


def test_the_charging_game():
    report = ev_charging([2, 3], 0, 0.5, [[1, 3], [3, 1]], 5, [2, 4]).check_assumptions()
    assert (report.status, report.chi_f, report.chi_g) == ("proved", 2, 0)
    assert all(line.verdict for line in report.lines.values())
    assert "at most 3" in report.consequences["certificates"]
    flat = ev_charging([0, 3], 0, 0, [[1, 3]], 5, [2, 4]).check_assumptions()
    assert flat.regular
    assert flat.consequences["uniqueness"].startswith("not shown")
    assert max(map(len, repr(paper_example().check_assumptions()).splitlines())) <= 100


def test_games_of_operators_and_callables():
    concave = vl.QuadraticCosts([[1, 1], [-3, 0]], np.zeros((2, 2)))
    plain = Game(vl.Affine(np.eye(2)), vl.Polyhedron([[1, 1], [-1, 1], [0, -1]], [1, 1, 0]))
    assert plain.check_assumptions()["compact"]
    assert plain.with_worst_case(concave).check_assumptions().status == "refuted"
    opaque = NashGame([Player(1, lambda v: v[0] ** 2, box(0, 1))])
    assert opaque.check_assumptions().status == "unknown"


def test_a_studied_game_can_be_pickled():
    game = ScenarioGame(players(x**2, y**2), t * x, t, [1])
    assert game.check_assumptions()
    assert pickle.loads(pickle.dumps(game)).check_assumptions()
