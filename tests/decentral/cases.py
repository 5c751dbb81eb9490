"""Games for the decentralised methods."""

import numpy as np
import sympy

import games
import vilab as vl
from games.models.charging import paper_arrays

x, y, s, theta, a, b, c = sympy.symbols("x y s theta a b c")
UNIT = vl.Box(-1, 1)


def charging(vehicles=40, scenarios=60, slots=24, seed=0, change=None):
    arrays = paper_arrays(vehicles, slots, scenarios, seed)
    return games.ev_charging(**{**arrays, **(change(arrays) if change else {})})


def scenario(costs, feasible, uncertain, draws):
    players = [games.Player(v, cost, feasible) for v, cost in zip((x, y), costs, strict=False)]
    return games.ScenarioGame(players, uncertain, theta, draws)


def fleet_part(part):
    """Some vehicles of the paper's example, with their own costs and sets alone."""
    vehicles, first, last = part
    arrays = paper_arrays(vehicles, 24, 1)
    power, energy = arrays["max_power"][first:last], arrays["energy"][first:last]
    budgets = vl.Budget(0, np.outer(power, np.ones(24)), energy)
    tariff = {a: arrays["base_slope"][None], b: arrays["base_price"][None]}
    return games.AggregativeGame(x, s, x * (a * s + b), budgets, last - first, tariff, slots=24)


def fleet_in_parts(vehicles, scenarios, parts, load=fleet_part, **options):
    """The players and the scenarios of ``charging(vehicles, scenarios)``, loaded apart."""
    arrays, cuts = paper_arrays(vehicles, 24, scenarios), np.linspace(0, vehicles, parts + 1)
    costs = vl.QuadraticCosts(arrays["slopes"] / vehicles, arrays["prices"] / vehicles)
    spans = [(vehicles, int(cuts[k]), int(cuts[k + 1])) for k in range(parts)]
    return games.DistributedGame(load, spans, costs, convex=True, **options)


def numbers_in(message):
    """The shapes of all that a message holds. Anything but plain numbers is an error."""
    if isinstance(message, tuple | list):
        return [shape for item in message for shape in numbers_in(item)]
    assert message is None or isinstance(message, np.ndarray | float | int)
    return [np.shape(message)]
