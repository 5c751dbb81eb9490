import pytest

import games
import theory
import vilab as vl
from tests.decentral.cases import UNIT, charging, scenario, theta, x, y


def test_it_reaches_the_central_answer_where_that_is_unique():
    game = games.ev_charging([4, 8], 0, 0, [[1, 3], [3, 1]], max_power=5, energy=[0.2, 0.4])
    found = game.solve(method=games.algorithm1(), tol=2e-4)
    assert found.x == pytest.approx(game.solve().x, abs=1e-4)
    assert found.selected
    assert found.loops.eta[:3] == pytest.approx([1, 1 / 2, 1 / 3])


def test_it_nears_the_least_of_many_equilibria_but_does_not_claim_it():
    game = scenario([0, 0], UNIT, (x + y - theta) ** 2, [0.05])  # any x + y = 0.05 will do
    found = game.solve(method=games.algorithm1(), x0=[0.3, -0.25], tol=3e-4)
    assert found.converged
    assert found.x == pytest.approx([0.025, 0.025], abs=1e-4)
    assert game.solve().x == pytest.approx([0.025, 0.025])
    assert not found.selected
    assert found.loops.eta[1] == pytest.approx(found.tau / 2)


@pytest.mark.parametrize(
    "build",
    [
        lambda: charging(3, 4, slots=2),
        lambda: scenario([x**4 + x * y, y**2], UNIT, (x + y - theta) ** 4, [-1, 0.5]),
    ],
)
def test_an_outer_step_solves_the_regularised_problem(build):
    game, points = build(), []
    options = {"max_iter": 3, "strict": False, "callback": lambda state: points.append(state.x)}
    found = game.solve(method=games.algorithm1(groups=2, settle=1e-9), **options)
    T = game.vi.F.regularized(found.loops.eta[2]).regularized(found.tau, points[1])
    assert points[2] == pytest.approx(vl.solve(vl.VI(T, game.vi.X)).x, abs=1e-8)
    assert found.loops.sweeps.sum() == len(found.loops.moves) == found.rounds - 3


def test_costs_may_be_callables():
    own = [lambda v: (v[0] - 1) ** 2 + v[0] * v[1], lambda v: v[1] ** 2]
    players = [games.Player(1, cost, UNIT) for cost in own]
    game = games.ScenarioGame(players, lambda v, t: (v.sum() - t[0]) ** 2, None, [1], convex=True)
    found = game.solve(method=games.algorithm1(eta=lambda k: 0))
    assert found.x == pytest.approx([1, 0], abs=1e-4)


def test_tau_is_just_above_the_sum_of_the_other_blocks():
    # Each player's row has 3 for the other and |(1, −1)| for the weights, against its own 2.
    game = scenario([x**2 + 3 * x * y, y**2 - 3 * x * y], UNIT, theta * (x + y), [1, -1])
    found = game.solve(method=games.algorithm1(), max_iter=1, strict=False)
    assert 1 < found.tau / max(3 + 2**0.5 - 2, 2 * 2**0.5) < 1.1


def test_a_small_step_is_no_convergence():
    method = games.algorithm1(tau=1e9)
    found = charging(3, 4, slots=2).solve(method=method, max_iter=50, strict=False)
    assert found.loops.steps.max() < 1e-6
    assert not found.converged
    assert not found.selected


def test_what_it_cannot_do_is_refused():
    with pytest.raises(vl.ModelError, match="scenario games"):
        games.harker().solve(method=games.algorithm1())
    with pytest.raises(vl.ModelError, match="least norm"):
        theory.certify(charging(), method=games.algorithm1())
    with pytest.raises(vl.ModelError, match="shared rows"):
        charging(change=lambda _: {"line_limit": 99}).solve(method=games.algorithm1())
    with pytest.raises(vl.ModelError, match="tau"):
        games.algorithm1(tau=0)
    spinning = scenario([9 * x * (y - 1), -9 * (x - 2) * y], vl.Reals(1), theta * x, [1, -1])
    with pytest.raises(vl.SolveError, match="do not settle"):
        spinning.solve(method=games.algorithm1(tau=1))


def test_the_default_weights_do_not_swamp_small_costs():
    prices = [[1e-6, 3e-6], [3e-6, 1e-6]]
    game = games.ev_charging([4e-6, 8e-6], 0, 0, prices, max_power=5, energy=[0.2, 0.4])
    found = game.solve(method=games.algorithm1(), tol=1e-3, max_iter=5000)
    assert found.x == pytest.approx(game.solve().x, abs=1e-3)
