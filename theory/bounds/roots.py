"""The equations behind the bounds, solved for the hazard s = −log(1 − ε).

In s each is a convex function, so Newton's method, once past the root, descends to it.
"""

from collections.abc import Callable

import numpy as np

from theory.bounds.binomial import log_choose, log_risk, log_tail_below, risk_of, tail_above
from vilab.core.arrays import Array

Equation = Callable[[Array], tuple[Array, Array]]  # s -> value and slope
Terms = list[tuple[Array, Array]]  # pairs (c, n)

# Convergence is quadratic, so the error after a step this small is below rounding.
_LAST_STEP = 1e-9
_MOST_STEPS = 200


def tail_root(k: Array, samples: Array, log_beta: Array | float) -> Array:
    """The s at which P{Bin(M, ε) ≤ k} = β; infinite if k ≥ M."""
    vacuous, k = k >= samples, np.minimum(k, samples - 1)
    choose, rest = log_choose(samples, k), samples - k

    def equation(hazard: Array) -> tuple[Array, Array]:
        log_mass = choose + k * log_risk(hazard) - rest * hazard
        log_tail = log_tail_below(k, samples, hazard, log_mass)
        return log_beta - log_tail, rest * np.exp(log_mass - log_tail)

    return np.where(vacuous, np.inf, _descend(equation, _beyond(k, samples, -log_beta)))


def upper_root(k: Array, samples: Array, beta: float, terms: Terms) -> Array:
    """The larger s at which ε P{Bin(M, ε) = k} = β Σ c P{Bin(n, ε) > k}; infinite if k = M."""
    vacuous, k = k >= samples, np.minimum(k, samples - 1)
    start = _beyond(k, samples, np.log(k + 2) - np.log(beta))
    return np.where(vacuous, np.inf, _descend(_balance(k, samples, beta, terms), start))


def lower_root(k: Array, samples: Array, beta: float, terms: Terms) -> Array:
    """The smaller root of the same equation, or 0 if it has no positive one."""
    choose = log_choose(samples, k)
    # As ε → 0, P{Bin(n, ε) > k} / (ε P{Bin(M, ε) = k}) → C(n, k + 1) / C(M, k).
    c, n = map(np.array, zip(*terms, strict=True))
    limits = c * (n - k) / (k + 1) * np.exp(np.minimum(log_choose(n, k) - choose, 700))
    exists = beta * limits.sum(0) > 1
    if not exists.any():
        return np.zeros(exists.shape)

    equation = _balance(k, samples, beta, terms)
    low, high = np.zeros_like(k), -np.log1p(-k / (samples + 1))
    depth = np.log(k + 2) - np.log(beta)
    hazard = high * np.exp(-np.sqrt(2 * depth / k) / np.maximum(1, high))
    for _ in range(_MOST_STEPS):
        value, slope = equation(hazard)
        # A tail that underflows lies far below the root.
        above = np.isfinite(value) & (value < 0)
        low, high = np.where(above, low, hazard), np.where(above, hazard, high)
        ahead = hazard - value / slope
        ahead = np.where((low <= ahead) & (ahead <= high), ahead, (low + high) / 2)
        moving = exists & (np.abs(ahead - hazard) > _LAST_STEP * hazard)
        hazard = np.where(exists, ahead, hazard)
        if not moving.any():
            break
    return np.where(exists & (np.abs(value) < 1), hazard, 0.0)


def _balance(k: Array, samples: Array, beta: float, terms: Terms) -> Equation:
    """log(β Σ c P{Bin(n, ε) > k}) − log(ε P{Bin(M, ε) = k}), and its slope."""
    c, n = map(np.array, zip(*terms, strict=True))
    choose, chooses = log_choose(samples, k) - np.log(beta), log_choose(n, k)
    rest, rests = samples - k, n - k

    def equation(hazard: Array) -> tuple[Array, Array]:
        log_eps = log_risk(hazard)
        tails = (c * tail_above(k, n, risk_of(hazard))).sum(0)
        growth = (c * rests * np.exp(chooses + k * log_eps - rests * hazard)).sum(0)
        value = np.log(tails) - choose - (k + 1) * log_eps + rest * hazard
        return value, growth / tails - (k + 1) / np.expm1(hazard) + rest

    return equation


def _beyond(k: Array, samples: Array, depth: Array | float) -> Array:
    """An s near where P{Bin(M, ε) ≤ k} = exp(−depth), by Bernstein's inequality."""
    spread = np.sqrt(2 * depth * (k + 1) / (samples * (samples - k)))
    return np.log1p((k + 1) / (samples - k)) + spread + depth / (samples - k)


def _descend(equation: Equation, hazard: Array) -> Array:
    for _ in range(_MOST_STEPS):
        value, slope = equation(hazard)
        step = value / slope
        hazard = hazard - step
        if (np.abs(step) <= _LAST_STEP * hazard).all():
            break
    return hazard
