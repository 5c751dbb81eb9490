"""Telling fresh scenarios from those that a decision was learned from.

A repeat alone shows nothing, since a discrete distribution repeats itself. But among independent
draws, the two copies of a value that comes twice fall in the two sets no more often than any two
draws do. Far more such pairs across the sets mean that one set was copied from the other.
"""

from typing import Any

import numpy as np
from scipy.special import bdtrc

from theory.compression.trials import costs_of
from theory.protocol import ScenarioProblem
from vilab.core.arrays import Vector
from vilab.core.errors import ModelError

CHANCE = 1e-9  # with which independent draws may be taken for copies
BITS = 40  # of a number that are compared, so that rounding hides no copy


def source_of(decision: Any, game: ScenarioProblem, samples: int | None) -> Any:
    """What holds the scenarios behind a decision. `samples` is their number, if it is certified.

    A decision may come from a part of `game`, and the rest is then fresh. One that was certified
    after discarding knows only the scenarios that were kept, though all had a say in it.
    """
    own = decision if _has_table(decision) else getattr(decision, "game", game)
    count = len(own.scenarios) if own is decision else own.samples
    return game if count != samples == game.samples else own


def require_fresh(source: Any, decision: Any, fresh: ScenarioProblem) -> None:
    """Refuse scenarios that are, in whole or in part, those of `source`."""
    if tables := _has_table(source) and _has_table(fresh):
        old, new = _marks(source), _marks(fresh)
    else:
        old, new = costs_of(source, decision), costs_of(fresh, decision)
    shares, powers = np.frexp(np.concatenate([old, new]))
    marks = np.ldexp(np.round(shares * 2.0**BITS), powers - BITS)
    same = np.array_equal(marks[: len(old)], marks[len(old) :]) and (tables or np.ptp(old) > 0)
    values, counts = np.unique(marks, return_counts=True)
    seen, times = np.unique(marks[: len(old)], return_counts=True)
    across = int(np.count_nonzero((counts[np.searchsorted(values, seen)] == 2) & (times == 1)))
    apart = 2 * len(old) * len(new) / (len(marks) * (len(marks) - 1))
    if same or (across and bdtrc(across - 1, np.count_nonzero(counts == 2), apart) < CHANCE):
        raise ModelError(
            f"{len(new) if same else across:,} of these scenarios are not fresh: the decision was "
            "learned from them, so they hide its risk. Hold some out before solving, or draw "
            "with another seed"
        )


def _has_table(source: Any) -> bool:
    table = getattr(source, "scenarios", None)
    return isinstance(table, np.ndarray) and table.dtype == float


def _marks(source: Any) -> Vector:
    """A number for each scenario, which two share only if they are the same."""
    rows = source.scenarios.reshape(len(source.scenarios), -1)
    return rows @ np.random.default_rng(0).uniform(1, 2, rows.shape[1])
