"""Scenario problems whose solutions and risks are known in closed form."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np

import theory
from vilab.core.verdict import Verdict

PROVED = Verdict("proved")
REGULAR = theory.Premises(monotone=PROVED, regular=PROVED, players_convex=PROVED)
MONOTONE = theory.Premises(monotone=PROVED, regular=Verdict("refuted"), players_convex=PROVED)


def corner(points):
    return points.max(0)


def outside(x, points):
    return (points - x).max(1)


def box(points, **options):
    """The least x above all the points. It is decided by the highest point in each coordinate."""
    return theory.ScenarioProgram(points, corner, outside, **options)


def uniform(rng, count, dimension=3):
    return rng.random((count, dimension))


def box_risk(decision):
    return 1 - decision.x.prod()


@dataclass
class Floor:
    """X = [0, 3]^n, f = 0, and g = u if j < 0, else 1 + u − x_j; a scenario is (u, j).

    It has the four members that the protocol needs and premises, and subclasses nothing.
    """

    scenarios: np.ndarray
    known: theory.Premises
    size: int = 50

    @property
    def samples(self):
        return len(self.scenarios)

    def subset(self, indices):
        return replace(self, scenarios=self.scenarios[indices])

    def premises(self):
        return self.known

    def scenario_costs(self, decision):
        u, j = self.scenarios.T
        return np.where(j < 0, u, 1 + u - decision.x[j.astype(int)])

    def solve(self):
        floors = self.scenario_costs(SimpleNamespace(x=np.full(self.size, 3.0)))
        cap, x = floors.max(), np.zeros(self.size)
        u, j = self.scenarios[self.scenarios[:, 1] >= 0].T
        np.maximum.at(x, j.astype(int), 1 + u - cap)
        return SimpleNamespace(x=x, worst_cost=cap, weights=(floors == cap) / (floors == cap).sum())


def floor_draws(rng, count, size=50):
    j = np.where(rng.random(count) < 0.5, -1, rng.integers(size, size=count))
    return np.column_stack([rng.random(count), j])


def floor_risk(decision):
    cap = decision.worst_cost
    return (1 - cap + np.clip(2 - cap - decision.x, 0, 1).mean()) / 2
