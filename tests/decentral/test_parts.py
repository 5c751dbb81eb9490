import numpy as np
import pytest

import games
import theory
import vilab as vl
from tests.decentral.cases import a, c, charging, fleet_in_parts, s, x


def test_parts_give_the_central_equilibrium_and_certificate():
    whole, parts = theory.certify(charging(50, 200)), theory.certify(fleet_in_parts(50, 200, 3))
    assert (parts.epsilon, parts.compression) == (whole.epsilon, whole.compression)
    assert parts.equilibrium.x == pytest.approx(whole.equilibrium.x, abs=1e-8)
    assert parts.equilibrium.worst_cost == pytest.approx(whole.equilibrium.worst_cost)


def test_a_shared_box_gets_the_line_prices():
    central = charging(50, 20, change=lambda _: {"line_limit": 85}).solve()
    found = fleet_in_parts(50, 20, 2, shared=vl.Box(None, np.full(24, 85))).solve()
    assert central.prices.max() > 0
    assert found.prices == pytest.approx(central.prices, abs=1e-8)


def test_an_answer_outlives_later_solves():
    game = fleet_in_parts(20, 30, 2)
    first = game.solve()
    assert np.abs(game.subset([0]).solve().aggregate - first.aggregate).max() > 1e-3
    assert sum(first.apply(lambda _, own: own.sum(axis=0))) == pytest.approx(first.aggregate)
    game.close()
    with pytest.raises(vl.ModelError, match="closed"):
        game.solve()


def test_nonlinear_parts_reach_the_published_cournot_point():
    parts = [([10, 8], [1.2, 1.1]), ([6, 4, 2], [1.0, 0.9, 0.8])]
    found = games.DistributedGame(lambda part: games.cournot(*part), parts).solve()
    assert found.x == pytest.approx([36.932511, 41.818142, 43.706579, 42.659240, 39.178953])


def test_parts_that_are_each_monotone_prove_nothing_of_the_whole():
    def load(slope):
        return games.AggregativeGame(x, s, x * (a * s - c), vl.Box(0, 1), 2, {a: slope, c: 1})

    costs = vl.QuadraticCosts(None, [[1], [2]])
    for slopes, status in ([1, 1], "proved"), ([1, 100], "unknown"):
        game = games.DistributedGame(load, slopes, costs, convex=True)
        assert game.premises().monotone.status == status


def test_a_cost_that_the_other_parts_make_concave_is_refused():
    def load(_):  # convex while the sum is small, as it is for one part alone
        return games.AggregativeGame(x, s, (x - 1) ** 2 * (5 - s), vl.Box(0.9, 1.5), 1)

    assert games.DistributedGame(load, range(2)).solve().x == pytest.approx([1, 1])
    with pytest.raises(vl.ModelError, match="part 0 is not convex"):
        games.DistributedGame(load, range(8)).solve()


def test_players_who_take_the_sum_as_given_get_no_worst_case():
    def load(_):
        return games.AggregativeGame(x, s, x * (s - 1), vl.Box(0, 1), 2, wardrop=True)

    with pytest.raises(vl.ModelError, match="Nash games only"):
        games.DistributedGame(load, range(2), vl.QuadraticCosts(None, [[1], [2]]))


@pytest.mark.parametrize(
    ("load", "options", "words"),
    [
        (lambda _: None, {}, "must return a game"),
        (lambda _: charging(), {}, "costs= and shared="),
        (lambda _: games.zero_sum([[1]]), {}, "aggregative"),
        (lambda _: games.cournot(), {"shared": vl.Box(0, [1, 1])}, "over the 1 aggregate"),
        (lambda _: games.cournot(), {"costs": [[1.0]]}, "must be costs"),
        (lambda n: games.AggregativeGame(x, s, x * s, vl.Simplex(n), 5, slots=n), {}, "differ"),
    ],
)
def test_parts_that_do_not_fit_are_refused(load, options, words):
    with pytest.raises(vl.ModelError, match=words):
        games.DistributedGame(load, [2, 3], **options)
