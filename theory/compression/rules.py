"""The ways to find a compression set.

Each rule takes the scenarios still in play, and returns the decision that it certifies with the
scenarios that decide it. When a rule is valid is settled in ``theory.certificates.validity``.
"""

from collections.abc import Callable

import numpy as np

from theory.compression.trials import DOUBT, Trial, Trials, without
from vilab.core.arrays import Indices, as_vector, largest

Found = tuple[Trial, Indices]


def by_inspection(trials: Trials, pool: Indices, most: int | None = None) -> Found:
    """Read the set off the weights, and confirm it by a cold solve. For regular problems.

    Least-norm weights spread over all the scenarios that could stand in for one another. The signs
    of that are equal weights, or more weights than the `most` that can be needed; the set is then
    built up from the heaviest scenario instead. A decision without weights starts from its ties.
    """
    full = trials.on(pool)
    start = full.ties()
    stated = getattr(full.decision, "weights", None)
    if stated is None:
        # The solve that follows catches an omission, so here a tie in doubt can be left out.
        costs = full.costs[pool]
        weights = 1.0 * (costs >= full.decision.worst_cost - DOUBT * largest(costs))
    else:
        weights = as_vector(stated, "weights", pool.size)
    weights = weights[np.searchsorted(pool, start)]
    heavy = weights > 1e-9 * weights.max(initial=0)
    start, weights = start[heavy], weights[heavy]
    if not start.size:
        return full, _complete(trials, full, pool[[full.costs[pool].argmax()]])

    rising = np.sort(weights)
    alike = stated is not None and (np.diff(rising) <= 1e-6 * rising[1:]).any()
    if not alike and start.size <= (most or np.size(full.decision.x) + 1):
        return full, _complete(trials, full, start)
    heaviest = np.argmax(weights >= (1 - 1e-6) * rising[-1])  # the first, whatever the rounding
    grown = _complete(trials, full, start[[heaviest]])
    return full, _prune(trials, full, grown, [grown], Trial.agrees_in_cost)


def by_ties(trials: Trials, pool: Indices) -> Found:
    """Count every scenario whose cost is the cap. For monotone problems."""
    full = trials.on(pool)
    ties = full.ties()
    return full, ties if ties.size else pool[[full.costs[pool].argmax()]]


def by_removal(trials: Trials, pool: Indices) -> Found:
    """The paper's greedy rule: drop each scenario in turn, if the decision stays the same.

    Whole blocks are tried first, starting with all that do not tie, so it takes about 2k solves
    where the paper's loop takes M.
    """
    full = trials.on(pool)
    ties = full.ties()
    return full, _prune(trials, full, pool, [without(pool, ties), ties], Trial.agrees)


def by_picking(trials: Trials, pool: Indices) -> Found:
    """Pick-to-Learn: from the first draw, add the worst violator until none is left.

    It is valid for any deterministic solver (Paccagnan, Campi and Garatti 2023). The decision is
    the one made on the picked scenarios alone.
    """
    trial = trials.on(pool[:1])
    while (violators := trial.violators(without(pool, trial.used))).size:
        trial = trials.on(np.union1d(trial.used, violators[:1]))
    return trial, trial.used


def _complete(trials: Trials, full: Trial, kept: Indices) -> Indices:
    """Add to `kept` until a cold solve reproduces `full`: the worst violator, a tie if any is."""
    while kept.size < full.used.size:
        trial = trials.on(kept)
        if trial.agrees_in_cost(full):
            break
        omitted = without(full.used, kept)
        added = trial.violators(without(full.ties(), kept))[:1]
        if not added.size:
            added = trial.violators(omitted)[:1]
        if not added.size:
            # Every scenario is met, yet at another cap. In doubt, count in the nearest.
            added = omitted[np.argsort(-full.costs[omitted], kind="stable")[: kept.size]]
        kept = np.union1d(kept, added)
    return kept


def _prune(
    trials: Trials,
    full: Trial,
    kept: Indices,
    blocks: list[Indices],
    same: Callable[[Trial, Trial], bool],
) -> Indices:
    """Drop from `kept` each block that the decision can do without, and halve the others."""
    waiting = blocks[::-1]
    while waiting:
        block = waiting.pop()
        rest = without(kept, block)
        if block.size and rest.size and same(trials.on(rest), full):
            kept = rest
        elif block.size > 1:
            waiting += np.array_split(block, 2)[::-1]
    return kept
