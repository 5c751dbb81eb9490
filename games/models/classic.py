"""Games from the literature."""

from typing import Any

import numpy as np

from games.core.costs import BilinearCosts
from games.core.game import Game
from games.core.layout import Layout
from games.nash.quadratic import QuadraticGame
from games.population.games import AggregativeGame
from vilab.core.arrays import as_floats, as_vector
from vilab.core.errors import ModelError
from vilab.linalg import Diagonal, Summation, Zero
from vilab.operators import Affine
from vilab.sets import Box, Orthant, Polyhedron, Product, Simplex


def cournot(
    unit_cost: Any = (10, 8, 6, 4, 2),
    supply_elasticity: Any = (1.2, 1.1, 1.0, 0.9, 0.8),
    scale: Any = 5,
    demand: float = 5000,
    demand_elasticity: float = 1.1,
    capacity: Any = None,
    total_limit: float | None = None,
) -> AggregativeGame:
    """Firms that choose quantities x_i, and sell at the price (demand/Σx)^(1/demand_elasticity).

    Firm i's marginal cost is unit_cost_i + (x_i/scale_i)^(1/supply_elasticity_i). The defaults are
    the five firms of Murphy, Sherali and Soyster (1982). `capacity` limits each firm, and
    `total_limit` is shared. The game's parameters are positive symbols, named as these arguments.

    Examples
    --------
    >>> cournot().solve().x.round(2)
    array([36.93, 41.82, 43.71, 42.66, 39.18])
    """
    from sympy import symbols

    x, s = symbols("x s")
    c = symbols("unit_cost")
    b, K, D, e = symbols("supply_elasticity scale demand demand_elasticity", positive=True)
    cost = c * x + b / (b + 1) * K ** (-1 / b) * x ** (1 + 1 / b) - x * D ** (1 / e) * s ** (-1 / e)
    N = len(as_vector(unit_cost, "unit_cost"))
    values = {c: unit_cost, b: supply_elasticity, K: scale, D: demand, e: demand_elasticity}
    limit = None if total_limit is None else Polyhedron(Summation(N, 1), total_limit)
    return AggregativeGame(x, s, cost, Box(np.zeros(N), capacity), N, values, shared=limit)


def river_basin(limits: Any = (100, 100)) -> Game:
    """Three polluters, under the `limits` of two monitoring stations (Krawczyk and Uryasev, 2000).

    The equilibrium's `prices` are the emission taxes that would make them comply.

    Examples
    --------
    >>> river_basin().solve().prices.round(3)
    array([0.574, 0.   ])
    """
    linear, quadratic = np.array([0.1, 0.12, 0.15]), np.array([0.01, 0.05, 0.01])
    F = Affine(Diagonal(2 * quadratic + 0.01), linear) + Affine([[0.01]], [-3]).aggregated(3)
    stations = Polyhedron([[3.25, 1.25, 4.125], [2.2915, 1.5625, 2.8125]], limits)
    costs = BilinearCosts(F, Layout(3, 3), Diagonal(2 * quadratic + 0.02))
    return Game(costs, Orthant(3), shared=stations)


def harker() -> QuadraticGame:
    """Harker's game (1991). Of its many generalised equilibria, one is variational.

    Examples
    --------
    >>> harker().solve().x.round(9)
    array([5., 9.])
    """
    Q = [[[2, 8 / 3], [8 / 3, 0]], [[0, 1.25], [1.25, 2]]]
    c = [[-34, 0], [0, -24.25]]
    return QuadraticGame([1, 1], Q, c, Box(0, [10, 10]), shared=Polyhedron([[1, 1]], [15]))


def zero_sum(payoff: Any) -> Game:
    """The matrix game in which the column player pays the row player x·payoff·y.

    Its value is the column player's cost, ``equilibrium.costs()[1]``.

    Examples
    --------
    >>> zero_sum([[2, -1], [-1, 1]]).solve().strategies.round(9)
    array([[0.4, 0.6],
           [0.4, 0.6]])
    """
    A = as_floats(payoff, "payoff")
    if A.ndim != 2 or not A.size:
        raise ModelError(f"payoff has shape {A.shape}; it must be a matrix, and not empty")
    m, n = A.shape
    F = Affine(np.block([[np.zeros((m, m)), -A], [A.T, np.zeros((n, n))]]))
    costs = BilinearCosts(F, Layout(m + n, [m, n], ["row", "column"]), Zero(m + n))
    return Game(costs, Product(Simplex(m), Simplex(n)))
