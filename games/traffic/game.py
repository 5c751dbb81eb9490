"""Wardrop's equilibrium, by generating paths around the general solver."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from games.core.welfare import price_of_anarchy
from games.traffic.paths import Loads, edge_flows, equilibrate
from games.traffic.roads import Delays, Roads, Trees
from vilab.algorithms import first_order
from vilab.core.arrays import EPS, Vector, as_count, as_number
from vilab.core.errors import SolveError
from vilab.core.status import Status
from vilab.driver import VI
from vilab.linalg import Summation
from vilab.sets import Polyhedron

FEW_EDGES = 200
ROUGH, SWEEPS, PATIENCE = 1e-6, 60, 6  # the gap down to which, and how, first-order steps are taken


@dataclass(frozen=True, repr=False, eq=False)
class Traffic:
    """Flows on a road network.

    Attributes
    ----------
    x : array
        The flow on each edge, in the graph's order.
    gap : float
        The relative gap: the share of the total cost that shortest paths would save at these costs.
    residual : float
        The largest share of its cost that a traveller could save, which bounds the gap.
    iterations : int
        How many times paths were added.
    """

    game: "RoutingGame"
    x: Vector
    loads: Loads
    status: Status
    gap: float
    residual: float
    iterations: int

    @property
    def converged(self) -> bool:
        return self.status is Status.CONVERGED

    @cached_property
    def flows(self) -> dict[Any, float]:
        """The flow on each edge."""
        return dict(zip(self.game.roads.edges, self.x.tolist(), strict=True))

    @cached_property
    def edge_costs(self) -> dict[Any, float]:
        """What it costs to travel each edge."""
        return dict(zip(self.game.roads.edges, self._delays.tolist(), strict=True))

    @cached_property
    def _delays(self) -> Vector:
        return self.game.roads.delays.apply(self.x)

    @property
    def cost(self) -> float:
        """What all the travellers pay together."""
        return float(self.x @ self._delays)

    @cached_property
    def strategies(self) -> dict[Any, dict[tuple[Any, ...], float]]:
        """For each pair, the flow on each path in use. A path is a tuple of edges."""
        roads = self.game.roads
        return {
            pair: {tuple(roads.edges[e] for e in path): flow for path, flow in load.items()}
            for pair, load in zip(roads.pairs, self.loads, strict=True)
        }

    def costs(self) -> dict[Any, float]:
        """What a traveller of each pair pays, on average."""
        roads, delays = self.game.roads, self._delays
        paid = [
            sum(flow * delays[list(p)].sum() for p, flow in load.items()) for load in self.loads
        ]
        return dict(zip(roads.pairs, (paid / roads.volumes).tolist(), strict=True))

    def regret(self) -> Vector:
        """For each pair in `costs`, the most that a traveller could save on another path."""
        lengths = Trees(self.game.roads, self._delays).lengths
        return np.maximum(_dearest(self.loads, self._delays) - lengths, 0)

    def price_of_anarchy(self) -> float:
        """The total cost, over the least that any routing gives."""
        return price_of_anarchy(self.cost, self.game.social_optimum().cost)

    def __repr__(self) -> str:
        return f"Traffic(status='{self.status}', cost={self.cost:.8g}, gap={self.gap:.2g})"


def _dearest(loads: Loads, delays: Vector) -> Vector:
    costs = delays.tolist()
    return np.array([max(sum(costs[e] for e in path) for path in load) for load in loads])


class RoutingGame:
    """What `routing` returns."""

    def __init__(self, roads: Roads) -> None:
        self.roads = roads

    def solve(self, method: Any = None, tol: float = 1e-10, **limits: Any) -> Traffic:
        """Find flows at which no traveller can save more than the share `tol` of their cost.

        `max_iter` counts rounds of new paths. It, `time_limit` and `strict` act as in `vl.solve`.
        """
        return self._balance(self.roads.delays, method, tol, **limits)

    def social_optimum(self, method: Any = None, tol: float = 1e-10, **limits: Any) -> Traffic:
        """The flows of least total cost. The gap and the residual are in marginal costs."""
        return self._balance(self.roads.delays.marginal(), method, tol, **limits)

    def _balance(
        self,
        delays: Delays,
        method: Any,
        tol: float,
        max_iter: int = 1000,
        time_limit: float | None = None,
        strict: bool = True,
    ) -> Traffic:
        roads, tol = self.roads, as_number(tol, "tol", least=0)
        end = time.monotonic() + (
            np.inf if time_limit is None else as_number(time_limit, "time_limit", least=0)
        )
        # A trickle of traffic tells a road that is always free from one that is free when empty.
        trickle = np.full(delays.dim, 1e-6 * roads.volumes.sum())
        first = Trees(roads, delays.apply(trickle)).paths(np.arange(len(roads.pairs)))
        loads = [{path: volume} for path, volume in zip(first, roads.volumes.tolist(), strict=True)]
        least, idle, gaps = np.inf, 0, [np.inf] * PATIENCE
        # While most paths are missing, cheap steps will do. Newton's cost grows with edges cubed.
        rough = method is None and delays.dim > FEW_EDGES
        for rounds in range(as_count(max_iter, "max_iter", least=0) + 1):
            x = edge_flows(loads, delays.dim)
            costs = delays.apply(x)
            trees, dearest = Trees(roads, costs), _dearest(loads, costs)
            savings = 1 - np.divide(trees.lengths, dearest, np.ones(len(loads)), where=dearest > 0)
            residual, total = float(savings.max(initial=0)), float(x @ costs)
            gap = max(1 - float(roads.volumes @ trees.lengths) / total, 0) if total else 0.0
            least, idle = (gap, 0) if gap < least else (least, idle + 1)
            endings = {
                Status.CONVERGED: max(residual, gap) <= tol,
                Status.STALLED: idle > 20 or residual <= 4 * EPS,
                Status.TIME_LIMIT: time.monotonic() > end,
                Status.ITERATION_LIMIT: rounds == max_iter,
            }
            if any(endings.values()):
                break
            hopeful = np.flatnonzero(savings > 0)
            for k, path in zip(hopeful, trees.paths(hopeful), strict=True):
                loads[k].setdefault(path, 0.0)
            if any(len(load) > 1 for load in loads):
                left = None if time_limit is None else max(end - time.monotonic(), 0)
                options: dict[str, Any] = {"method": method, "time_limit": left}
                rough = rough and gap > ROUGH and gap < 0.8 * gaps[-PATIENCE]
                if rough:
                    options |= {"method": first_order(), "max_iter": SWEEPS}
                accuracy = max(min(1e-3 * gap, 1e-6), 1e-2 * tol)
                loads = equilibrate(roads, delays, loads, tol=accuracy, **options)
            gaps.append(gap)
        status = next(status for status, ended in endings.items() if ended)
        traffic = Traffic(self, x, loads, status, gap, residual, rounds)
        if strict and not traffic.converged:
            reached = f"after {rounds} rounds, with the residual {residual:.2g}"
            raise SolveError(
                f"{status.replace('_', ' ')} {reached}; ask for less, or allow more", traffic
            )
        return traffic

    @cached_property
    def vi(self) -> VI:
        """The same equilibrium without paths: a flow on each edge for each origin."""
        roads, count = self.roads, len(self.roads.origins)
        nodes, edges = len(roads.nodes), np.arange(len(roads.edges))
        ends = np.concatenate([roads.heads, roads.tails]), np.tile(edges, 2)
        inflow = sp.csr_array((np.repeat([1.0, -1.0], len(edges)), ends), (nodes, len(edges)))
        arriving = np.zeros((count, nodes))
        arriving[roads.source, roads.destinations] = roads.volumes
        arriving[np.arange(count), roads.origins] = -arriving.sum(axis=1)
        X = Polyhedron(A_eq=sp.kron(sp.eye_array(count), inflow), b_eq=arriving.ravel(), lower=0)
        return VI(roads.delays.pullback(Summation(count, len(edges))), X)

    def check_assumptions(self) -> Any:
        """The verdict on monotonicity, which makes the solutions exactly the equilibria."""
        return self.roads.delays.monotonicity()

    def __repr__(self) -> str:
        return f"RoutingGame(edges={len(self.roads.edges)}, pairs={len(self.roads.pairs)})"


def routing(graph: Any, demand: Mapping[tuple[Any, Any], float]) -> RoutingGame:
    """Travellers who each take a cheapest path, on edges that cost base + slope·flow^power.

    Parameters
    ----------
    graph : NetworkX digraph or multidigraph
        Its edges' attributes are `base` (by default 0), `slope` (0) and `power` (1).
    demand : mapping
        {(origin, destination): volume}.

    Examples
    --------
    >>> import networkx as nx
    >>> roads = nx.MultiDiGraph([("a", "b", {"base": 1}), ("a", "b", {"slope": 1})])
    >>> round(routing(roads, {("a", "b"): 1}).solve().price_of_anarchy(), 6)
    1.333333
    """
    return RoutingGame(Roads(graph, demand))
