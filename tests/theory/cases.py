"""The games of the coverage study, each with its sampler and, where it has one, its exact risk."""

from functools import partial

import numpy as np
from scipy.special import ndtr
from sympy import symbols

import games
import theory
import vilab as vl
from games.models.charging import paper_example, paper_scenarios

x1, x2, a, b, c = symbols("x1 x2 a b c")
SAMPLES = 100


def pair(first, second, g, uncertainty, scenarios):
    """Two players on [−1, 1]."""
    players = [games.Player([x], f, vl.Box([-1], [1])) for x, f in ((x1, first), (x2, second))]
    return games.ScenarioGame(players, g, uncertainty, scenarios)


def charging():
    return paper_example(5, 6, SAMPLES), lambda rng, count: paper_scenarios(5, 6, count, rng), None


def atoms():
    """Charging on 400 possible days, of which day d has a probability like 1/d."""
    game, days = paper_example(5, 6, SAMPLES), paper_scenarios(5, 6, 400, seed=1)
    chance = 1 / np.arange(1, 401)
    chance /= chance.sum()

    def draw(rng, count):
        drawn = rng.choice(400, count, p=chance)
        return days[0][drawn], days[1][drawn]

    def risk(equilibrium):
        total = equilibrium.strategies.sum(0)
        bills = (days[0] @ total**2 + days[1] @ total) / 5
        return chance[bills > equilibrium.worst_cost * (1 + 1e-8)].sum()

    return game, draw, risk


def rotation(stiffness):
    """A game with no potential, under g = a x1 + b x2 + c with normal (a, b, c)."""
    first = stiffness * x1**2 + x1 * x2 - x1 / 2
    second = stiffness * x2**2 - x1 * x2 - x2 / 2
    game = pair(first, second, a * x1 + b * x2 + c, [a, b, c], np.ones((SAMPLES, 3)))

    def risk(equilibrium):
        return ndtr(-equilibrium.worst_cost / np.sqrt(1 + equilibrium.x @ equilibrium.x))

    return game, lambda rng, count: rng.normal(size=(count, 3)), risk


def degenerate():
    """g = a (x1 − x2) + c, with a normal and c in {0, 1, 2}: unlike scenarios tie at x1 = x2."""
    chance = np.array([0.92, 0.06, 0.02])
    first, second = (x1 - 0.5) ** 2 / 2, (x2 - 0.5) ** 2 / 2
    game = pair(first, second, a * (x1 - x2) + c, [a, c], np.ones((SAMPLES, 2)))

    def draw(rng, count):
        return np.column_stack([rng.normal(size=count), rng.choice(3, count, p=chance)])

    def risk(equilibrium):
        room = equilibrium.worst_cost + 1e-8 - np.arange(3)
        return chance @ ndtr(-room / max(np.ptp(equilibrium.x), 1e-12))

    return game, draw, risk


CASES = {
    "EV charging": (charging, {}),
    "no potential": (partial(rotation, 1), {}),
    "no potential, only monotone": (partial(rotation, 0), {}),
    "degenerate": (degenerate, {}),
    "EV charging, atoms": (atoms, {}),
    "EV charging, 3 rounds discarded": (charging, {"discard": 3}),
    "atoms, 2 rounds discarded": (atoms, {"discard": 2}),
    "only monotone, 3 rounds discarded": (partial(rotation, 0), {"discard": 3}),
    "only monotone, Pick-to-Learn": (partial(rotation, 0), {"rule": "pick_to_learn"}),
    "Pick-to-Learn, 1 round discarded": (
        partial(rotation, 0),
        {"rule": "pick_to_learn", "discard": 1},
    ),
}


def study(name, draws):
    """The coverage of one case at β = 0.05."""
    build, options = CASES[name]
    game, draw, risk = build()
    return theory.coverage(game, draw, draws, beta=0.05, risk=risk, fresh=20_000, **options)
