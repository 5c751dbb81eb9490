"""A cap that moves each day, and needs no premise about the days."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from theory.bounds.arguments import as_probability
from vilab.core.arrays import Mask, Vector, as_count, as_number, as_vector
from vilab.core.errors import ModelError


@dataclass(frozen=True, repr=False, eq=False)
class DailyCap:
    """The record of a cap that was moved after each day.

    Attributes
    ----------
    epsilon : float
        The share of days on which the cap is meant to be exceeded.
    warmup : int
        The days that set the first cap. `caps` and `exceeded` start after them.
    step : float
    caps : (T,) array
        The cap in force on each day, known before that day's cost.
    exceeded : (T,) boolean array
    next_cap : float
        The cap for the day after the last.
    margin : float
        (B + step)/(step T), with B the range of the costs: `rate` is always this near `epsilon`.
    """

    epsilon: float
    warmup: int
    step: float
    caps: Vector
    exceeded: Mask
    next_cap: float
    margin: float

    @property
    def rate(self) -> float:
        """The share of days on which the cap was exceeded."""
        return float(self.exceeded.mean())

    def __repr__(self) -> str:
        return (
            f"A cap moved each day, aiming at {100 * self.epsilon:g}%, was exceeded on "
            f"{self.exceeded.sum()} of {self.exceeded.size} days ({self.rate:.1%}); "
            f"the next cap is {self.next_cap:.6g}."
        )


def daily_cap(
    costs: Any, epsilon: float = 0.05, *, warmup: int | None = None, step: float | None = None
) -> DailyCap:
    """Track a quantile of any sequence: after each day, c ← c + step·(1{cost > c} − ε).

    The long-run share of days above the cap is ε whatever the sequence, so long as it is bounded
    (Angelopoulos, Candès and Tibshirani 2023). Nothing is promised about any one day.

    Parameters
    ----------
    costs : (days,) array
        In time order, such as ``game.scenario_costs(equilibrium)``. At least two.
    epsilon : float
    warmup : int, optional
        The first cap is the largest cost of this many days: 90, or half of a shorter history.
    step : float, optional
        By default a quarter of the largest magnitude in the warm-up.

    Examples
    --------
    >>> daily_cap(100 + np.arange(2090.0), 0.05)
    A cap moved each day, aiming at 5%, was exceeded on 1... of 2000 days (7...%); ...
    """
    costs = as_vector(costs, "costs")
    epsilon = as_probability(epsilon, "epsilon")
    warmup = max(1, min(90, costs.size // 2)) if warmup is None else as_count(warmup, "warmup")
    if costs.size <= warmup:
        raise ModelError(f"costs has {costs.size} days; it needs more than the {warmup} of warm-up")
    if step is None:
        # Days of zero cost give no scale, so the first day that has one sets the step.
        step = float(np.abs(costs[:warmup]).max() or abs(costs[np.argmax(costs != 0)]) or 1.0) / 4
    elif (step := as_number(step, "step")) <= 0:
        raise ModelError(f"step is {step:g}; it must be positive")

    later, cap = costs[warmup:], float(costs[:warmup].max())
    caps = np.empty_like(later)
    for day, cost in enumerate(later.tolist()):
        caps[day] = cap
        cap += step * ((cost > cap) - epsilon)
    margin = float(np.ptp(costs) + step) / (step * later.size)
    return DailyCap(epsilon, warmup, step, caps, later > caps, cap, margin)
