"""Fele and Margellos's game of electric vehicles that charge under uncertain prices."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from games.core.costs import CONVEX, BilinearCosts
from games.core.equilibrium import Equilibrium
from games.core.game import Game
from games.core.layout import Layout
from games.models.charging_inputs import fleet_limits, line_limits, scenario_tables, tariff
from games.scenario.lift import WorstCaseGame
from vilab.core.arrays import Array, as_count
from vilab.core.errors import ModelError
from vilab.core.verdict import Verdict
from vilab.linalg import Diagonal, Summation
from vilab.operators import Affine, QuadraticCosts
from vilab.sets import Budget, Polyhedron

_CONVEX = Verdict("proved", proof=("g is convex in every scenario: negative slopes are refused",))


class ChargingGame(WorstCaseGame):
    """What `ev_charging` returns.

    `with_scenarios` takes a pair (slopes, prices). It takes a table of prices alone if the game
    was given one row of slopes, or one number, for all its scenarios.
    """

    convexity = Verdict(
        "proved", proof=("the costs are quadratic, and no slope is negative",), claim=CONVEX
    )

    def __init__(self, fleet: Game, slopes: Any, prices: Any) -> None:
        self.layout = fleet.layout
        costs = self._costs_of((slopes, prices))
        self._slopes = np.array(slopes, dtype=float) if np.ndim(slopes) < 2 else None
        super().__init__(fleet, costs, Summation(self.layout.count, costs.dim), _CONVEX)

    def _solve(self, method: Any, x0: Any, options: dict[str, Any]) -> Equilibrium:
        try:
            return super()._solve(method, x0, options)
        except ModelError as error:
            if "shared[" not in str(error):
                raise
            cause = re.sub(r"shared\[(\d+)\]", r"line_limit in slot \1", str(error))
            raise ModelError(f"the line cannot carry what the vehicles need; {cause}") from None

    def _costs_of(self, scenarios: Any) -> QuadraticCosts:
        if not (isinstance(scenarios, tuple) and len(scenarios) == 2):
            if self._slopes is None:
                raise ModelError("this game has slopes by scenario; give a tuple (slopes, prices)")
            scenarios = self._slopes, scenarios
        N = self.layout.count
        slopes, prices = scenario_tables(scenarios[0], scenarios[1], self.layout.dim // N)
        return QuadraticCosts(None if slopes is None else slopes / N, prices / N)


def ev_charging(
    base_slope: Any,
    base_price: Any,
    slopes: Any,
    prices: Any,
    max_power: Any,
    energy: Any,
    max_energy: Any = None,
    line_limit: Any = None,
    names: Sequence[Any] | None = None,
) -> ChargingGame:
    """N vehicles choose how much energy to draw in each of n slots, under M price scenarios.

    With σ = Σ_i x_i, vehicle i pays x_i·(base_slope ∘ σ + base_price), plus its share of the worst
    bill, max_m σ·(slopes_m ∘ σ + prices_m) / N.

    Parameters
    ----------
    base_slope, base_price : (n,) arrays or scalars
        The certain part of the price. With positive slopes the schedule is unique.
    slopes : (M, n) array, or an (n,) array or a scalar for all scenarios
    prices : (M, n) array
    max_power : (N,) or (N, n) array, or a scalar
        The most energy that a vehicle can draw in a slot; 0 while it is away.
    energy, max_energy : (N,) arrays
        The least and the most that each vehicle takes in all. By default there is no most, so
        negative prices fill every slot that has one.
    line_limit : (n,) array or scalar, optional
        A shared limit on σ. The equilibrium's `prices` are then its congestion prices.
    names : sequence, optional
        What to call the vehicles in errors.

    Examples
    --------
    >>> game = ev_charging(1, 0, 0, [[1, 3], [3, 1]], max_power=5, energy=[2, 4])
    >>> game.solve().strategies.round(6)
    array([[1., 1.],
           [2., 2.]])
    """
    a0, b0 = tariff(base_slope, base_price, prices)
    power, least, most, names = fleet_limits(max_power, energy, max_energy, len(a0), names)
    N, n = power.shape
    own = np.tile(a0, N)
    F = Affine(Diagonal(own)) + Affine(Diagonal(a0), b0).aggregated(N)
    line = None
    if line_limit is not None:
        line = Polyhedron(Summation(N, n), line_limits(line_limit, power, least, names))
    costs = BilinearCosts(F, Layout(N * n, N, names), Diagonal(2 * own))
    return ChargingGame(Game(costs, Budget(0, power, least, most), shared=line), slopes, prices)


def paper_scenarios(
    vehicles: int, slots: int, scenarios: int, seed: Any = None
) -> tuple[Array, Array]:
    """Draw (slopes, prices) for `paper_example`. `seed` may be a NumPy generator."""
    rng, shape = np.random.default_rng(seed), (scenarios, slots)
    return rng.lognormal(np.log(0.02), 0.5, shape), rng.uniform(0, vehicles / 20, shape)


def paper_arrays(
    vehicles: int = 20, slots: int = 24, scenarios: int = 500, seed: Any = 0
) -> dict[str, Any]:
    """The arguments of `ev_charging` for `paper_example`. The fleet does not depend on M."""
    N, n = as_count(vehicles, "vehicles"), as_count(slots, "slots")
    rng, hour = np.random.default_rng(seed), np.arange(n) * 24 / n
    bumps = (0.35, 18, 2.5), (0.2, 9, 3), (-0.3, 4, 3)
    demand = 1 + sum(size * np.exp(-(((hour - at) / width) ** 2)) for size, at, width in bumps)
    power, energy = rng.uniform(6, 15, N), rng.uniform(0, 35 * n / 12, N)
    slopes, prices = paper_scenarios(N, n, as_count(scenarios, "scenarios"), rng)
    base = {"base_slope": 0.4 * demand / N, "base_price": 0.5 * demand}
    return {**base, "slopes": slopes, "prices": prices, "max_power": power, "energy": energy}


def paper_example(
    vehicles: int = 20, slots: int = 24, scenarios: int = 500, seed: Any = 0
) -> ChargingGame:
    """A game like the paper's: a winter demand curve, lognormal slopes and uniform prices.

    The sizes are the paper's. The parameters of the distributions are not, as it omits them.

    Examples
    --------
    >>> paper_example()
    ChargingGame(players=20, variables=480, scenarios=500)
    """
    return ev_charging(**paper_arrays(vehicles, slots, scenarios, seed))
