"""A schedule with its guarantee, its backtests and its bills."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import theory
from games.files.fleet import Fleet
from games.files.tables import FilePath
from games.files.units import PriceUnit
from games.models.charging import ChargingGame
from games.planning import record, wording
from games.planning.market import Market, central_schedule
from vilab.core.arrays import Array, Vector


@dataclass(frozen=True, repr=False, eq=False)
class Plan:
    """What `plan_charging` returns. It prints in plain words. Money is in whole currency units.

    Attributes
    ----------
    fleet, prices, unit, day_start, market, beta, risk
        What it was made from. The paper's example has no `market`.
    game : scenario game
        On all the days. Its costs are `share` times the fleet's bills.
    certificate : theory.Certificate
        On the planned days, which come first. A backtest may contradict it: read `epsilon`.
    curve : theory.Tradeoff or None
        The plans among which a target risk chose.
    backtest : theory.Backtest or None
    rolling : theory.RollingBacktest or None
    daily : theory.DailyCap or None
        The day-by-day cap on this schedule's bills.
    """

    fleet: Fleet
    prices: pd.DataFrame
    unit: PriceUnit
    day_start: float
    market: Market | None
    game: ChargingGame
    share: float
    beta: float
    risk: float | None
    certificate: theory.Certificate
    curve: theory.Tradeoff | None = None
    backtest: theory.Backtest | None = None
    rolling: theory.RollingBacktest | None = None
    daily: theory.DailyCap | None = None

    @property
    def cap(self) -> float:
        """The cap on the whole fleet's bill for a day."""
        return float(self.certificate.equilibrium.worst_cost) / self.share

    @property
    def withheld(self) -> bool:
        """Whether the latest days contradict the certificate."""
        return self.backtest is not None and self.backtest.contradicted

    @property
    def epsilon(self) -> float | None:
        """The guaranteed risk of a day above `cap`; None if no guarantee can be given."""
        return None if self.withheld or self.certificate.epsilon >= 1 else self.certificate.epsilon

    @cached_property
    def schedule(self) -> pd.DataFrame:
        """The kWh that each vehicle draws in each slot."""
        energy = np.reshape(self.certificate.equilibrium.x, (len(self.fleet), -1))
        return pd.DataFrame(energy, pd.Index(self.fleet.names, name="vehicle"), self.prices.columns)

    @property
    def slot_hours(self) -> float:
        """The length of a slot."""
        return 24 / self.prices.shape[1]

    @property
    def load(self) -> pd.Series:
        """The fleet's kW in each slot."""
        return self.schedule.sum() / self.slot_hours

    @cached_property
    def on_arrival(self) -> Array:
        """The schedule in which each vehicle charges at full power as soon as it can."""
        return self.fleet.on_arrival(self.day_start, self.prices.shape[1])

    @property
    def deciding(self) -> list[int]:
        """The days that fix the schedule and the cap, as positions in `prices`."""
        return sorted(set(self.certificate.compression) - set(self.certificate.discarded))

    @cached_property
    def days(self) -> list[str]:
        """A label for each day: its date, or its number from 0."""
        if isinstance(self.prices.index, pd.DatetimeIndex):
            return list(self.prices.index.strftime("%Y-%m-%d"))
        return list(map(str, self.prices.index))

    def bills(self, schedule: Any = None) -> Vector:
        """The fleet's bill on each day, under this plan or another `schedule` in kWh."""
        x = np.asarray(self.schedule if schedule is None else schedule).ravel()
        return self.game.scenario_costs(x) / self.share

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The bills of this plan, of charging on arrival and of a central planner (one more solve).

        "worst" is over the days that the cap covers, "mean" over all days, and "worst later" over
        the days of the backtest.
        """
        kept = np.setdiff1d(np.arange(self.certificate.samples), self.certificate.discarded)
        schedules = {
            "on arrival": self.on_arrival,
            "this plan": self.schedule.to_numpy(),
            "central planner": central_schedule(self.game.subset(kept)).reshape(
                self.schedule.shape
            ),
        }
        rows = {}
        for name, schedule in schedules.items():
            bills = self.bills(schedule)
            later = bills[self.certificate.samples :]
            rows[name] = {
                "worst": bills[kept].max(),
                **({"worst later": later.max()} if later.size else {}),
                "mean": bills.mean(),
                "peak kW": schedule.sum(axis=0).max() / self.slot_hours,
            }
        return pd.DataFrame(rows).T

    def to_dict(self) -> dict[str, Any]:
        """The certificate, the backtests and all that a rerun needs, ready for JSON."""
        return record.as_dict(self)

    def save(self, folder: FilePath, overwrite: bool = False) -> list[Path]:
        """Write schedule.csv, certificate.json and report.html. The report needs Matplotlib."""
        return record.save(self, folder, overwrite)

    def __repr__(self) -> str:
        return wording.summary(self)
