"""Whatever carries a name is matched by it."""

import numpy as np
import pandas as pd
import pytest
from sympy import Symbol, symbols

import games
import theory
import vilab as vl
from games import NashGame, Player, ScenarioGame

x, y, z, s, t, a, b = symbols("x y z s t a b")
PLAYERS = [Player(v, (v - 3) ** 2) for v in (x, y, z)]
FRAME = pd.DataFrame({"a": [1.0, 2.0], "b": [10.0, 30.0]})
LIMIT = x + 2 * z - 4  # the nearest point to (3, 3, 3) is (2, 3, 1)


def uncertain(scenarios):
    return ScenarioGame([Player(x, x**2)], a * x + b, [a, b], scenarios)


@pytest.mark.parametrize(
    "table",
    [
        FRAME[["b", "a"]],
        FRAME[["b", "a"]].assign(day=["Mon", "Tue"]),
        FRAME[["b", "a"]].rename(columns={"a": a, "b": " b"}),
        {b: [10, 30], a: [1, 2]},
        FRAME.rename(columns={"a": "slope", "b": "level"}),
    ],
)
def test_columns_go_by_their_names(table):
    assert uncertain(table).scenarios.tolist() == [[1, 10], [2, 30]]
    assert uncertain([[0, 0]]).with_scenarios(table).scenarios.tolist() == [[1, 10], [2, 30]]


@pytest.mark.parametrize("names", [["b", "c"], ["a", "a"]])
def test_a_partial_match_is_refused(names):
    with pytest.raises(vl.ModelError, match="columns named a"):
        uncertain(FRAME.set_axis(names, axis=1))


def test_later_tables_go_by_the_names_of_the_first():
    player = Player(1, lambda v: v[0] ** 2, convex=True)
    game = ScenarioGame([player], lambda v, theta: theta[0] * v[0] + theta[1], None, FRAME)
    program = theory.ScenarioProgram(FRAME, np.max, lambda v, rows: rows[:, 0] - v)
    for problem in game, program:
        assert problem.with_scenarios(FRAME[["b", "a"]]).scenarios.tolist() == [[1, 10], [2, 30]]


def test_validation_reads_the_names():
    game, fresh = uncertain(FRAME), pd.DataFrame({"b": [40, 31, 0], "a": [0, 0, 1]})
    assert theory.validate(game, game.solve(), fresh).cost.violations == 2  # the cap is 28


@pytest.mark.parametrize(
    "shared",
    [
        vl.Sublevel(LIMIT, [z, y, x]),
        vl.Sublevel(LIMIT, [z, x]),
        vl.Sublevel(LIMIT, [y, z, x]) & vl.Box(0, [9, 9, 9]) & vl.Sublevel(y - 5, [y, x, z]),
        vl.Product(vl.Sublevel(LIMIT, [z, y, x])),
        vl.Sublevel(Symbol("x", real=True) + 2 * z - 4, [z, y, Symbol("x", real=True)]),
        vl.Sublevel(a + 2 * t - 4, [a, b, t]),
    ],
)
def test_an_inequality_acts_on_the_variables_that_it_names(shared):
    assert NashGame(PLAYERS, shared).solve().x == pytest.approx([2, 3, 1])
    alone = Player([x, y, z], sum(player.cost for player in PLAYERS), shared)
    assert NashGame([alone]).solve().x == pytest.approx([2, 3, 1])


def test_a_typical_players_inequality():
    cost = (x - 3) ** 2 + (z - 3) ** 2
    game = games.AggregativeGame([x, z], [s, t], cost, vl.Sublevel(LIMIT, [z, x]), 2)
    assert game.solve().x == pytest.approx([2, 1, 2, 1])


@pytest.mark.parametrize(
    "shared",
    [vl.Sublevel(LIMIT, [z, a, x]), vl.Product(vl.Sublevel(z - 1, [z]), vl.Reals(2))],
)
def test_an_inequality_that_cannot_be_placed_is_refused(shared):
    with pytest.raises(vl.ModelError, match="stands where the variables are"):
        NashGame(PLAYERS, shared)


def test_two_numbers_bound_every_variable_and_slot():
    player = Player([x, y], (x + 1) ** 2 + (y - 4) ** 2, vl.Box(0, 3))
    assert NashGame([player]).solve().x == pytest.approx([0, 3])

    def crowd(X, **options):
        return games.AggregativeGame(x, s, (x - a) ** 2, X, 2, {a: [-1, 2, 4]}, slots=3, **options)

    assert crowd(vl.Box(0, 3)).solve().x == pytest.approx([0, 2, 3] * 2)
    with pytest.raises(vl.ModelError, match="over all 3 slots"):
        crowd(vl.Simplex(2))
    with pytest.raises(vl.ModelError, match=r"Summation\(2, 3\)"):
        crowd(vl.Box(0, 3), shared=vl.Box(0, 4))
