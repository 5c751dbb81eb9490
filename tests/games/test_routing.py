import networkx as nx
import numpy as np
import pytest

import games
import vilab as vl
from tests.games.instances import city


def braess(link):
    edges = [(1, 3, 0, 10), (3, 2, 50, 1), (1, 4, 50, 1), (4, 2, 0, 10), (3, 4, 10, 1)]
    graph = nx.DiGraph([(u, v, {"base": b, "slope": s}) for u, v, b, s in edges[: 4 + link]])
    return games.routing(graph, {(1, 2): 6})


def relative_gap(graph, demand, flows):
    """Recomputed with NetworkX, after checking that the flows carry the demand."""
    balance = dict.fromkeys(graph, 0.0)
    for (u, v), volume in [*flows.items(), *(((d, o), q) for (o, d), q in demand.items())]:
        balance[u], balance[v] = balance[u] - volume, balance[v] + volume
    assert np.abs(list(balance.values())).max() <= 1e-11 * sum(demand.values())
    costs = {e: d["base"] + d["slope"] * flows[e] ** d["power"] for e, d in graph.edges.items()}
    far = dict(nx.all_pairs_dijkstra_path_length(graph, weight=lambda u, v, _: costs[u, v]))
    return 1 - sum(q * far[o][d] for (o, d), q in demand.items()) / sum(
        flows[e] * costs[e] for e in flows
    )


def test_braess():
    before, after = braess(False).solve(), braess(True).solve()
    assert before.costs() == {(1, 2): pytest.approx(83)}
    assert after.costs() == {(1, 2): pytest.approx(92)}
    assert list(after.strategies[1, 2].values()) == pytest.approx([2, 2, 2])
    assert after.flows == pytest.approx({(1, 3): 4, (3, 2): 2, (1, 4): 2, (4, 2): 4, (3, 4): 2})
    assert after.price_of_anarchy() == pytest.approx(92 / 83)
    assert after.regret() == pytest.approx([0], abs=1e-8)
    assert vl.solve(after.game.vi).x == pytest.approx(after.x)


def test_city():
    graph, demand = city()
    assert (len(graph), len(graph.edges), len(demand)) == (24, 76, 500)
    assert abs(relative_gap(graph, demand, games.routing(graph, demand).solve().flows)) <= 1e-10


@pytest.mark.parametrize("seed", range(12))
def test_flat_free_and_concave_edges(seed):
    rng = np.random.default_rng(seed)
    graph, demand = city(seed, 3, 4, 20)
    unit = 10.0 ** rng.integers(-6, 3)
    for data in graph.edges.values():
        power = rng.choice([0, 0.5, 1, 2, 4] if seed % 2 else [1, 4])
        data.update(
            base=rng.integers(0, 4), slope=rng.integers(0, 3) / (1e3 * unit) ** power, power=power
        )
    demand = {pair: volume * unit for pair, volume in demand.items()}
    assert abs(relative_gap(graph, demand, games.routing(graph, demand).solve().flows)) <= 1e-10


def test_many_edges():
    graph, demand = city(1, 8, 8, 150)
    assert abs(relative_gap(graph, demand, games.routing(graph, demand).solve().flows)) <= 1e-10


def test_nobody_travels():
    graph = nx.DiGraph([(0, 1, {"base": 1})])
    assert games.routing(graph, {(1, 0): 0, (0, 0): 5}).solve().flows == {(0, 1): 0}


def test_limits():
    with pytest.raises(vl.SolveError, match="iteration limit") as failure:
        braess(True).solve(max_iter=0)
    assert failure.value.solution.regret() == pytest.approx([26])


@pytest.mark.parametrize(
    ("data", "demand", "message"),
    [
        ({"base": 1}, {("b", "a"): 1}, "no path leads from origin 'b' to destination 'a'"),
        ({"base": 1}, {("a", "c"): 1}, "destination 'c' in demand is not a node"),
        ({"base": 1}, {("a", "b"): -1}, "demand from 'a' to 'b' is -1"),
        ({"slope": -1}, {}, r"slope of edge \('a', 'b'\) is -1"),
        ({"weight": 1}, {}, "needs a base or a slope"),
    ],
)
def test_bad_input(data, demand, message):
    with pytest.raises(vl.ModelError, match=message):
        games.routing(nx.DiGraph([("a", "b", data)]), demand)
