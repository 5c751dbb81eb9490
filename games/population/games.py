"""Aggregative games and network games."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from games.core.game import Game
from games.core.layout import Layout
from games.nash.game import is_callable
from games.population.costs import TypicalCosts
from games.population.mixing import Neighbours, Total
from games.population.sets import for_all
from games.scenario.lift import WorstCaseGame
from vilab.core.arrays import as_count, as_floats, as_vector
from vilab.core.errors import ModelError
from vilab.sets import Set


def _typical(
    variables: Any, aggregate: Any, cost: Any, parameters: Any, slots: int, convex: bool
) -> Any:
    """The typical player's formula, and its number of variables."""
    from games.population.formula import Formula

    formula = Formula(variables, aggregate, cost, parameters, convex)
    if as_count(slots, "slots") > 1 and len(formula.x) > 1:
        raise ModelError("with slots, variables and aggregate must be one symbol each")
    return formula, slots * len(formula.x)


class AggregativeGame(Game):
    """Many players, each of whom minimises cost(x_i, s), where s = Σ_j weights_j x_j.

    Parameters
    ----------
    variables, aggregate : SymPy symbol, or sequence of them
        A typical player's variables, and as many symbols for their sums.
    cost : SymPy expression
        `games.curve` lets it hold a function that is known only as code.
    feasible : Set
        One player's set, which all then have, or a batched set over all the variables. A `Box`
        of two numbers bounds each variable in each slot.
    players : int
    parameters : mapping, optional
        {symbol: value}. A value is a number, or an array by player, by slot, or (N, slots).
        None leaves it open for `check_assumptions`.
    slots : int
        With one symbol for x: the player has a copy of it for each slot, and pays the sum.
    weights : number or (N,) array
        1/N makes s the mean.
    wardrop : bool
        If True, players take s as given. Otherwise each counts its own effect on s (Nash).
    shared : Set, optional
        A set over all the variables.
    convex : bool
        Declares that the cost is convex in the player's own variables.

    Examples
    --------
    >>> import vilab as vl
    >>> from sympy import symbols
    >>> x, s, c = symbols("x s c")
    >>> AggregativeGame(x, s, x * (c + s - 9), vl.Orthant(1), 3, {c: [1, 2, 8]}).solve().x
    array([3., 2., 0.])
    """

    def __init__(
        self,
        variables: Any,
        aggregate: Any,
        cost: Any,
        feasible: Set,
        players: int,
        parameters: Mapping[Any, Any] | None = None,
        *,
        slots: int = 1,
        weights: Any = 1,
        wardrop: bool = False,
        shared: Set | None = None,
        convex: bool = False,
    ) -> None:
        formula, n = _typical(variables, aggregate, cost, parameters, slots, convex)
        N = as_count(players, "players")
        shares = as_vector(weights, "weights", N if np.ndim(weights) else 1)[:, None]
        total = Total(N, n, shares)
        own = np.zeros((1, 1)) if wardrop else shares
        costs = TypicalCosts(formula, Layout(N * n, N), total, own, parameters)
        super().__init__(costs, for_all(feasible, N, formula.x, slots), shared=shared)
        self.aggregate, self.concept = total.matrix, "Wardrop" if wardrop else "Nash"

    def _with_sampled(
        self, cost: Any, uncertainty: Any, scenarios: Any, aggregate: Any, convex: bool
    ) -> WorstCaseGame:
        if is_callable(cost) or aggregate is not self.aggregate:
            return super()._with_sampled(cost, uncertainty, scenarios, aggregate, convex)
        from games.population.uncertain import SummedGame

        return SummedGame(self, cost, uncertainty, scenarios, convex)


class NetworkGame(Game):
    """A player on each node, who minimises cost(x_i, s_i), where s_i sums the neighbours' x.

    Parameters
    ----------
    graph : NetworkX graph
        In a digraph, an edge j → i puts x_j into s_i. The players are in the order of its nodes.
    variables, aggregate, cost, feasible, slots, shared, convex
        As in `AggregativeGame`.
    parameters : mapping, optional
        As there; a value may also be the name of a node attribute, or a mapping from the nodes.
    weight : str or None
        The edge attribute that weighs the sum. An edge without it weighs 1.

    Examples
    --------
    >>> import networkx as nx, vilab as vl
    >>> from sympy import symbols
    >>> x, s = symbols("x s")
    >>> NetworkGame(nx.path_graph(3), x, s, x**2 - x * (s + 2), vl.Orthant(1)).solve().x
    array([3., 4., 3.])
    """

    def __init__(
        self,
        graph: Any,
        variables: Any,
        aggregate: Any,
        cost: Any,
        feasible: Set,
        parameters: Mapping[Any, Any] | None = None,
        *,
        slots: int = 1,
        weight: str | None = "weight",
        shared: Set | None = None,
        convex: bool = False,
    ) -> None:
        import networkx as nx

        if not isinstance(graph, nx.Graph) or not len(graph):
            raise ModelError("graph must be a NetworkX graph with at least one node")
        formula, n = _typical(variables, aggregate, cost, parameters, slots, convex)
        self.graph, N = graph, len(graph)
        neighbours = Neighbours(_adjacency(graph, weight), n)
        values = {key: _by_node(graph, key, given) for key, given in (parameters or {}).items()}
        costs = TypicalCosts(formula, Layout(N * n, N, graph), neighbours, neighbours.own, values)
        super().__init__(costs, for_all(feasible, N, formula.x, slots), shared=shared)


def _adjacency(graph: Any, weight: str | None) -> sp.csr_array:
    """The matrix whose row i weighs those who bear on node i."""
    import networkx as nx

    try:
        matrix = nx.to_scipy_sparse_array(graph, weight=weight, dtype=float, format="coo")
    except (TypeError, ValueError) as error:
        raise ModelError(f"the edges' {weight!r} must be numbers: {error}") from None
    for k in np.flatnonzero(~np.isfinite(matrix.data))[:1]:
        edge = tuple(list(graph)[end[k]] for end in matrix.coords)
        raise ModelError(f"the {weight!r} of edge {edge} is {matrix.data[k]}; it must be finite")
    return sp.csr_array(matrix.T)


def _by_node(graph: Any, symbol: Any, values: Any) -> Any:
    if isinstance(values, str):
        values = {node: data[values] for node, data in graph.nodes(data=True) if values in data}
    if not isinstance(values, Mapping):
        return values
    for node in graph:
        if node not in values:
            raise ModelError(f"node {node!r} has no value for {symbol}")
    table = as_floats([values[node] for node in graph], f"the parameter {symbol}")
    return table.reshape(len(graph), -1)
