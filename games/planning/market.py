"""The charging game on wholesale prices."""

from dataclasses import dataclass

import numpy as np

import vilab as vl
from games.files.fleet import Fleet
from games.models.charging import ChargingGame, ev_charging
from vilab.core.arrays import Array, Vector, as_number
from vilab.core.errors import ModelError

MAX_UNKNOWNS = 10_000_000


@dataclass(frozen=True)
class Market:
    """What the vehicles pay, and what the site can carry.

    No term is fitted to the price history. That would let every day shape the schedule, and void
    the certificate.

    Attributes
    ----------
    tariff : float
        The congestion tariff, which spreads the load: each kWh costs so much for each kW that the
        average vehicle draws at the time. It steers the vehicles, and is no part of the bill.
    share : float
        The share of the fleet's worst bill that each vehicle feels. With the paper's 1/N, a large
        fleet hardly hedges.
    impact : float
        How far the price of a MWh rises for each MW that the fleet draws.
    site_limit : float or None
        The most kW that the fleet may draw.
    """

    tariff: float = 0.004
    share: float = 1.0
    impact: float = 0.0
    site_limit: float | None = None

    def __post_init__(self) -> None:
        as_number(self.impact, "the price impact", least=0)
        as_number(self.tariff, "the tariff", least=0)
        if not 0 < as_number(self.share, "the share") <= 1:
            raise ModelError(f"the share is {self.share:g}; it must be above 0 and at most 1")
        if self.site_limit is not None:
            as_number(self.site_limit, "the site limit", least=0)

    def game(self, prices: Array, fleet: Fleet, day_start: float = 0) -> ChargingGame:
        """The game on `prices` for a kWh, days by slots. Its g is `share` × the fleet's bill."""
        vehicles, slots = len(fleet), prices.shape[1]
        if vehicles * slots > MAX_UNKNOWNS:
            raise ModelError(
                f"{vehicles:,} vehicles by {slots} slots make {vehicles * slots:,} unknowns; the"
                f" limit is {MAX_UNKNOWNS:,}, so plan longer slots (--slot-minutes 60)"
            )
        hours, felt = 24 / slots, self.share * vehicles
        limits = fleet.limits(day_start, slots)
        energy = np.minimum(fleet.energy, limits.sum(axis=1))  # they differ by a rounding at most
        return ev_charging(
            base_slope=np.full(slots, self.tariff / (vehicles * hours)),
            base_price=np.zeros(slots),
            slopes=felt * self.impact / (1e6 * hours),
            prices=felt * prices,
            max_power=limits,
            energy=energy,
            max_energy=energy,
            line_limit=None if self.site_limit is None else self.site_limit * hours,
            names=fleet.names,
        )


def central_schedule(game: ChargingGame) -> Vector:
    """A schedule of the lowest worst bill: the same game without the vehicles' own costs."""
    bill_alone = vl.WorstCase(vl.Affine(vl.linalg.Zero(game.dim)), game.lift.costs, game.aggregate)
    return vl.solve(vl.VI(bill_alone, game.vi.X)).x[: game.dim]


def lowest_peak(fleet: Fleet, slots: int, day_start: float) -> float:
    """The least site limit, in kW, under which every vehicle gets its energy."""
    game = Market().game(np.eye(slots), fleet, day_start)  # a scenario's bill is one slot's load
    return float(game.scenario_costs(central_schedule(game)).max()) * slots / 24
