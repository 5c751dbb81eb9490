import math
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import linprog
from sympy import Matrix, Rational, Symbol, symbols

import games
import vilab as vl
from games import NashGame, Player
from tests.games.instances import (
    COURNOT,
    ELASTICITIES,
    UNIT_COSTS,
    five_firms,
    quadratic_arrays,
    quadratic_game,
)

x, y, z, a = symbols("x y z a")
UNIT = vl.Box(0, 1)
CAPPED = [
    10.403848075534048,
    13.035883330154514,
    15.40739053133056,
    17.38154966184799,
    18.77132840113288,
]
HARKER_VARIANT = [
    15.429307572204467,
    12.498581730617945,
    9.66347297156873,
    7.165093512890884,
    5.132566179254104,
]


def callable_firms():
    def firm(i, c, b):
        def cost(q):
            made = c * q[i] + b / (b + 1) * 5 ** (-1 / b) * math.pow(q[i], 1 + 1 / b)
            return made - q[i] * (5000 / math.fsum(q)) ** (1 / 1.1)

        return Player(1, cost, vl.Orthant(1))

    return NashGame(list(map(firm, range(5), UNIT_COSTS, ELASTICITIES)))


@pytest.mark.parametrize("build", [five_firms, games.cournot, callable_firms])
def test_cournot(build):
    found = build().solve()
    assert found.x == pytest.approx(COURNOT, rel=1e-8)
    assert found.regret().max() < 1e-7
    assert found.is_nash is (None if build is callable_firms else True)


def test_cournot_variants():
    assert games.cournot(scale=0.2).solve().x == pytest.approx(HARKER_VARIANT, rel=1e-8)
    for game in games.cournot(total_limit=75), five_firms(vl.Polyhedron([[1] * 5], [75])):
        found = game.solve()
        assert found.x == pytest.approx(CAPPED, rel=1e-8)
        assert -game.F(found.x) == pytest.approx(found.prices.repeat(5), rel=1e-7)
        assert found.regret().max() < 1e-6


def test_river_basin():
    found = games.river_basin().solve()
    assert found.x == pytest.approx([21.14479601540969, 16.027853447025258, 2.725962700881683])
    own = np.array([0.1, 0.12, 0.15]) + np.array([0.01, 0.05, 0.01]) * found.x
    assert found.costs() == pytest.approx((own - 3 + 0.01 * found.x.sum()) * found.x)
    assert found.regret().max() < 1e-8


def test_harker_has_other_equilibria_without_regret():
    costs = x**2 + Rational(8, 3) * x * y - 34 * x, y**2 + 1.25 * x * y - 24.25 * y
    players = [Player(v, cost, vl.Box(0, 10)) for v, cost in zip((x, y), costs, strict=True)]
    for game in games.harker(), NashGame(players, vl.Polyhedron([[1, 1]], [15])):
        assert game.solve().x == pytest.approx([5, 9])
        assert game.regret([9.5, 5.5]) == pytest.approx([0, 0], abs=1e-8)
        assert game.regret([0, 0]) == pytest.approx([240, 142.5])
        assert game.best_responses([8, 2]).ravel() == pytest.approx([10, 7])


@pytest.mark.parametrize("seed", range(5))
def test_zero_sum_value_is_the_linear_program(seed):
    A = np.random.default_rng(seed).integers(-5, 6, (4 + seed, 9)).astype(float)
    found = games.zero_sum(A).solve()
    value = 1 / -linprog(-np.ones(9), A + 6, np.ones(len(A))).fun - 6
    assert found.costs() == pytest.approx([-value, value], abs=1e-8)
    assert found.regret().max() < 1e-8
    rows, columns = np.full(len(A), 1 / len(A)), np.full(9, 1 / 9)
    gains = [(A @ columns).max() - rows @ A @ columns, rows @ A @ columns - (rows @ A).min()]
    assert found.game.regret([rows, columns]) == pytest.approx(gains)


def test_matrices_symbols_and_callables_agree():
    Q, c, A, b = quadratic_arrays(3, 2, 2)
    Q[:, 0, 0] += 1
    v, box, shared = Matrix(symbols("v:6")), vl.Box([-1, -1], 1), vl.Polyhedron(A, b)
    written = [
        Player(v[2 * i : 2 * i + 2], v.T * Q[i] * v / 2 + Matrix(c[i]).T * v, box) for i in range(3)
    ]
    called = [
        Player(2, lambda u, i=i: u @ Q[i] @ u / 2 + c[i] @ u, box, convex=True) for i in range(3)
    ]
    sparse = games.QuadraticGame(
        [2] * 3, list(map(sp.csr_array, Q)), c, vl.Box([-1] * 6, 1), shared
    )
    game = quadratic_game(Q, c, A, b)
    point, found = game.X.sample(1, seed=1)[0], game.solve()
    for other in NashGame(written, shared), NashGame(called, shared), sparse:
        assert other.solve().x == pytest.approx(found.x, abs=1e-8)
        assert other.solve().prices == pytest.approx(found.prices, abs=1e-7)
        assert other.costs(point) == pytest.approx(game.costs(point))
        assert other.regret(point) == pytest.approx(game.regret(point), abs=1e-7)


def test_players_of_different_sizes():
    pair = Player([x, y], (x - 2) ** 2 + (y - z) ** 2, vl.Simplex(2), name="pair")
    game = NashGame([pair, Player(z, (z - a) ** 2, name="one")], parameters={a: 2})
    found = pickle.loads(pickle.dumps(game)).solve()
    assert [list(part.round(8)) for part in found.strategies] == [[0.5, 0.5], [2]]
    assert game.best_response([[1, 0], [3]], 0) == pytest.approx([0, 1], abs=1e-8)
    assert list(game.interaction_graph().edges) == [("one", "pair")]
    assert not hasattr(found, "weights")


def test_curved_shared_constraint():
    players, ball = [Player(x, (x - 6) ** 2), Player(y, (y - 8) ** 2)], vl.Ball([0, 0], 5)
    game, opaque = NashGame(players, ball), NashGame(players, vl.Projection(ball.project, 2))
    assert game.solve().x == pytest.approx([3, 4])
    assert opaque.solve().x == pytest.approx([3, 4], abs=1e-6)
    assert game.regret([0, 3]) == pytest.approx([32, 16])
    with pytest.raises(vl.ModelError, match="give it by its constraints"):
        opaque.regret([0, 3])


def test_unbounded_gain_is_infinite_regret():
    game = NashGame([Player(x, x * y), Player(y, -x * y)])
    assert game.solve().regret().tolist() == [0, 0]
    assert game.regret([0, 1]).tolist() == [np.inf, 0]


def test_concave_cost_is_refused():
    with pytest.raises(vl.ModelError, match=r"not convex.*player 1"):
        NashGame([Player(x, x**2, UNIT), Player(y, x * y - y**2, UNIT)]).solve()
    with pytest.raises(vl.ModelError, match=r"not convex.*player 1"):
        games.QuadraticGame([1, 1], [np.eye(2), -np.eye(2)], np.zeros((2, 2))).solve()
    with pytest.raises(vl.ModelError, match=r"not convex.*player 0"):
        NashGame([Player(1, lambda v: -(v[0] ** 2), UNIT)]).solve()


def test_unknown_convexity_claims_nothing():
    def dimpled(v):
        return v[0] ** 2 + 1e-4 * np.exp(-1e6 * v[0] ** 2)

    found = NashGame([Player(1, dimpled, vl.Box(-1, 1))]).solve(x0=[0])
    assert found.is_nash is None and "stationary point" in repr(found)
    assert found.regret() == pytest.approx([1e-4 - 1e-6 * (1 + np.log(100))])


def test_best_response_to_an_infeasible_point():
    game = NashGame([Player([x, y], x**2 + y**2, vl.Simplex(2)), Player(z, z**2, vl.Box(1, 2))])
    assert np.concatenate(game.best_responses([0, 0, 0])) == pytest.approx([0.5, 0.5, 1])
    assert games.harker().best_responses([9, 9]).ravel() == pytest.approx([5, 6])


def test_assumptions():
    def game(value):
        players = [Player(x, x**2 + a * x * y, UNIT), Player(y, y**2 + a * x * y, UNIT)]
        return NashGame(players, parameters={a: value})

    assert game(1).check_assumptions().status == "proved"
    assert game(3).check_assumptions().status == "refuted"
    assert games.river_basin().check_assumptions().status == "proved"
    with pytest.raises(vl.ModelError, match="no value for a"):
        game(None).solve()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            lambda: NashGame([Player(x, x), Player([y, x], y)]),
            "x belongs to both player 0 and player 1",
        ),
        (
            lambda: NashGame([Player(x, x * y, name="Ann")]),
            "player Ann has y, which no player owns",
        ),
        (lambda: NashGame([Player(x, x * Symbol("x", real=True))]), "two different symbols"),
        (lambda: NashGame([Player([x, y], x, vl.Simplex(3))]), "has 2 variables, but a set of 3"),
        (lambda: NashGame([Player(x, x)], vl.Reals(2)), "shared set has 2 variables"),
        (lambda: NashGame([Player(x, x, (0, 1))]), "for a set"),
        (lambda: NashGame([Player(x, "x**2")]), "must be a SymPy expression"),
        (lambda: NashGame([Player(x, x)], parameters={x: 1}), "x is a variable"),
        (lambda: NashGame([Player(x, a * x)], parameters={a: np.nan}), "parameter a is nan"),
        (lambda: NashGame([Player(x, a * x)], parameters={"a": 1}), "keys of parameters"),
        (lambda: NashGame([Player(x, x), Player(1, sum)]), "use one kind"),
        (lambda: NashGame([Player(2, np.square)]).solve(), "player 0 gave .* not a number"),
        (lambda: NashGame([]), "one or more"),
        (lambda: games.Game(vl.Affine(np.eye(2)), vl.Simplex(2), 2), "ties player 0 to player 1"),
        (lambda: games.harker().regret([11, 0]), "player 0"),
        (lambda: games.harker().regret([9, 9]), "shared"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(vl.ModelError, match=message):
        build()
