"""The charging game as CVXPY + Clarabel solves it best: by its potential, on the mean profile."""

import cvxpy as cp
import numpy as np


def potential(base_slope, base_price, slopes, prices, max_power, energy, factor="qdldl"):
    """Minimise the potential over N. The scenarios are linear rows in s and q ≥ s².

    Returns the schedule and the scenarios' weights. `factor` is Clarabel's linear solver.
    """
    N, n = len(energy), len(base_slope)
    x, s, q, gamma = cp.Variable((N, n)), cp.Variable(n), cp.Variable(n), cp.Variable()
    # Not square(x) @ weights, which is a little faster but takes CVXPY 10 GB at N = 5,000.
    own = cp.sum_squares(cp.multiply(x, np.sqrt(base_slope / N)[None]))
    shared = cp.sum_squares(cp.multiply(s, np.sqrt(base_slope * N)))
    rows = [
        x >= 0,
        x <= max_power[:, None],
        cp.sum(x, axis=1) >= energy,
        cp.sum(x, axis=0) == N * s,
        cp.square(s) <= q,
        slopes @ q + prices / N @ s <= gamma,
    ]
    problem = cp.Problem(cp.Minimize((own + shared) / 2 + base_price @ s + gamma), rows)
    problem.solve(solver=cp.CLARABEL, direct_solve_method=factor)
    return x.value, rows[-1].dual_value


def constraint_generation(base_slope, base_price, slopes, prices, max_power, energy, batch=50):
    """Solve on the scenarios that are worst for a flat schedule; add the worst violators."""
    N, n = len(energy), len(base_slope)

    def costs(total):
        return (slopes @ total**2 + prices @ total) / N

    kept = np.argsort(-costs(np.full(n, energy.sum() / n)))[:batch]
    while True:
        x, y = potential(base_slope, base_price, slopes[kept], prices[kept], max_power, energy)
        g = costs(x.sum(axis=0))
        worst = np.argsort(-g)[:batch]
        violators = worst[g[worst] > g[kept].max() * (1 + 1e-8)]
        if not len(violators):
            return x, np.bincount(kept, y, len(prices))
        kept = np.concatenate([kept, violators])
