"""The coordinator's side of the structured Newton step.

It holds the scenarios and the shared rows, which see only the aggregate s. They put the price
p = Σ_m y_m ∇g_m(s) + c′(s)ᵀλ on it. The groups say how s would answer a change in p, and the
coordinator solves its own small variational inequality against that answer.
"""

import itertools
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from games.decentral.messages import Change, Quote, Response
from vilab.core.arrays import Array, Indices, Vector, largest
from vilab.driver import VI
from vilab.driver.system import system_of
from vilab.linalg import Dense, Diagonal
from vilab.newton.constraints import Constraints, Rows
from vilab.newton.residual import FLAT, Gauge
from vilab.newton.strategy import point_at, solve_system
from vilab.newton.system import System, is_finite
from vilab.operators import Affine, Operator, ScenarioCosts, WorstCase
from vilab.sets import Product, Reals, Set, Simplex

FEW = 12  # how many scenarios join the working set at a time


@dataclass(frozen=True, eq=False)
class Commons:
    """What belongs to no player: `rows` over the aggregate s, and `costs` of view·s."""

    width: int
    rows: tuple[Rows, ...]
    costs: ScenarioCosts | None = None
    view: Array = field(default_factory=lambda: np.empty((0, 0)))

    @cached_property
    def X(self) -> Set:
        X, free = Set(), np.full(self.width, np.inf)
        X.dim, X.constraints = self.width, Constraints.of_bounds(-free, free, *self.rows)
        return X

    def values(self, s: Vector) -> Vector:
        """g_m for each scenario."""
        return np.empty(0) if self.costs is None else self.costs.values(self.view @ s)

    def gradients(self, s: Vector, among: Indices) -> Array:
        """∇g_m in s for some scenarios, one a row."""
        if self.costs is None:
            return np.empty((0, self.width))
        return self.costs.subset(among).gradients(self.view @ s) @ self.view

    def size(self, s: Vector, reach: float) -> float:
        """The size of the terms in g, for an aggregate within `reach` of s."""
        if self.costs is None:
            return 0.0
        seen = np.abs(self.view) @ (np.abs(s) + reach)
        slopes = np.abs(self.costs.gradients(self.view @ s))
        return float(abs(self.values(s).max()) + slopes.dot(seen).max())

    def quietest(self, s: Vector, weights: Vector) -> int:
        """Of the scenarios with weight, which all tie, that whose cost has least rounding."""
        live = weights.nonzero()[0]
        return int(live[np.abs(self.gradients(s, live)).dot(np.abs(s)).argmin()])

    def hessian(self, s: Vector, weights: Vector) -> Array:
        if self.costs is None:
            return np.zeros((self.width, self.width))
        return self.view.T @ self.costs.hessian(self.view @ s, weights) @ self.view


class Duals(NamedTuple):
    """The scenarios' weights y, and the shared rows' multipliers λ."""

    weights: Vector
    prices: Vector


class Coordinator:
    """The duals, and how they follow the groups' responses.

    Attributes
    ----------
    reach : float
        A size for the aggregate, for when it vanishes.
    pull, center : float, and float or array
        The weights' gradient has the term pull·(y − center) added.
    """

    def __init__(self, commons: Commons, reach: float) -> None:
        self.commons, self.box, self.reach = commons, commons.X.bounds(), reach
        count = 0 if commons.costs is None else commons.costs.count
        rows = len(self.box.limits[0]) - commons.width
        self.first = self.duals = Duals(np.full(count, 1 / max(count, 1)), np.zeros(rows))
        self.pull, self.center = 0.0, np.zeros(count)

    def quote(self, s: Vector) -> Quote:
        (y, prices), A = self.duals, self.box.gradients(s)
        live = y.nonzero()[0]
        G = self.commons.gradients(s, live)
        swing = y[live] @ np.abs(G) + np.abs(self.commons.hessian(s, y) @ s)
        swing += FLAT * self.box.magnitudes(s).rmatvec(np.abs(prices))
        return Quote(s, A.add_rmatvec(prices, y[live] @ G), swing)

    def answer(self, quote: Quote, response: Response) -> Change | None:
        """The step that meets the response and the coordinator's own conditions, if any does."""
        n = self.commons.width
        both = np.column_stack([response.drift, response.to_price])
        try:
            both = np.linalg.solve(np.eye(n) + response.to_aggregate, both)
        except np.linalg.LinAlgError:
            return None
        drift, give = both[:, 0], both[:, 1:]
        if not is_finite(both):
            return None
        if self.commons.costs is None and not self.commons.rows:
            return Change(drift, np.zeros(n))
        chosen = self._working_set(quote.aggregate)
        # Δp is counted in units of s, so that those of the costs drop out. Two rates suggest
        # themselves: the scenarios' slope over the size of s, and the players' own stiffness.
        slope = largest(self.commons.gradients(quote.aggregate, chosen))
        length = self._length(quote.aggregate, quote.aggregate + drift)
        rates = [slope / length] if slope else []
        rates.append(1 / (largest(give) or 1.0))
        for exact, rate in itertools.product((True, False), rates):
            if (dp := self._price_change(quote, drift, give, chosen, rate, exact)) is not None:
                return Change(drift - give @ dp, dp)
        return None

    def _length(self, *aggregates: Vector) -> float:
        return max(map(largest, aggregates)) or self.reach

    def _working_set(self, s: Vector) -> Indices:
        """The scenarios that have weight, unless all have, and the dearest."""
        y = self.duals.weights
        weighed = (y + self.center).nonzero()[0] if np.count_nonzero(y) < len(y) else np.arange(0)
        return np.union1d(weighed, _top(self.commons.values(s), FEW))

    def _price_change(
        self, quote: Quote, drift: Vector, give: Array, chosen: Indices, rate: float, exact: bool
    ) -> Vector | None:
        """Solve for (s, Δp, y) on the scenarios that matter, which are found a few at a time.

        Unless `exact`, the costs are linearised, and less accuracy will do.
        """
        commons, n, (y, _) = self.commons, self.commons.width, self.duals
        z = np.concatenate([quote.aggregate, np.zeros(n)])
        excess = commons.values(quote.aggregate)
        unit, length = rate * np.eye(n), self._length(quote.aggregate, quote.aggregate + drift)
        F = Affine(
            Dense(np.block([[0 * unit, -unit], [unit, rate**2 * give]])),
            -np.concatenate([quote.price, rate * (quote.aggregate + drift)]),
        )
        while True:
            start = y[chosen] / y[chosen].sum() if len(y) else y
            system = system_of(self._problem(F, chosen, length))
            point = point_at(system, np.concatenate([z, length * start]))
            level = [excess.max() / length] if len(y) else []
            point = point._replace(multipliers=np.concatenate([self.duals.prices, level]))
            if not exact:
                J = system.jacobian(point.x)
                system = System.of_matrix(J, point.value - J.matvec(point.x), system.constraints)
            found = solve_system(system, point, 1e-9 if exact else 1e-6, warm=True)
            if found is None:
                return None
            z, y = found.x[: 2 * n], np.zeros(len(y))
            y[chosen] = found.x[2 * n :] / found.x[2 * n :].sum()
            excess = commons.values(z[:n]) - self.pull * (y - self.center)
            missed = np.flatnonzero(excess > excess[chosen].max(initial=-np.inf))
            if not len(missed):
                self.duals = Duals(y, found.multipliers[: len(self.duals.prices)])
                return rate * z[n:]
            chosen = np.union1d(chosen, missed[_top(excess[missed], max(FEW, len(chosen) // 2))])

    def _problem(self, F: Operator, chosen: Indices, length: float) -> VI:
        """The VI of F on the aggregate and more free variables, against the chosen scenarios.

        The weights add up to `length`, so that all the variables are in the units of s.
        """
        commons, more = self.commons, F.dim - self.commons.width
        sets = [commons.X, *([Reals(more)] if more else [])]
        if commons.costs is None:
            return VI(F, Product(*sets))
        view = Dense(np.pad(commons.view, [(0, 0), (0, more)]))
        T: Operator = WorstCase(F, commons.costs.subset(chosen), view)
        if self.pull:
            pulls = np.concatenate([np.zeros(F.dim), np.full(len(chosen), self.pull)])
            T = T.regularized(pulls, np.concatenate([np.zeros(F.dim), self.center[chosen]]))
        units = np.concatenate([np.ones(F.dim), np.full(len(chosen), 1 / length)])
        return VI(T.pullback(Diagonal(units)), Product(*sets, Simplex(len(chosen), length)))

    def residual(self, quote: Quote) -> float:
        """How far the weights and the shared rows are from their conditions, at this aggregate."""
        (y, prices), s, n = self.duals, quote.aggregate, self.commons.width
        if not len(y) and not len(prices):
            return 0.0
        F, length = Affine(Dense(np.zeros((n, n))), -quote.price), self._length(s)
        problem = self._problem(F, np.arange(len(y)), length)
        z = np.concatenate([s, length * y])
        value = problem.F.apply(z)
        level = [-value[n + self.commons.quietest(s, y)]] if len(y) else []
        rows = np.concatenate([prices, level])
        return Gauge(problem.F.apply, problem.X.bounds(), z).with_multipliers(z, value, rows)


def _top(values: Vector, count: int) -> Indices:
    return np.argsort(-values, kind="stable")[:count]
