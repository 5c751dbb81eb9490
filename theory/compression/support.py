"""Support scenarios, and whether they are enough."""

from dataclasses import dataclass

import numpy as np

from theory.certificates.validity import is_monotone
from theory.compression.trials import Trials
from theory.protocol import ScenarioProblem, ask


@dataclass(frozen=True)
class Support:
    """The scenarios that change the decision when one alone is left out.

    Attributes
    ----------
    indices : list of int
    degenerate : bool
        Whether they fail to reproduce the decision by themselves, as when one of them has a copy.
        Their number is then no valid k.
    """

    indices: list[int]
    degenerate: bool


def support(problem: ScenarioProblem) -> Support:
    """Find the support scenarios by leaving each out, and test for degeneracy.

    It takes a solve for each scenario that ties in a monotone problem, and for each scenario in
    any other. It sees these scenarios only: "not degenerate" proves nothing of the distribution.
    """
    trials = Trials(problem)
    pool = trials.everything
    full = trials.on(pool)
    if pool.size == 1:
        return Support([0], degenerate=False)
    suspects = full.ties() if is_monotone(ask(problem, "premises")) else pool
    needed = [int(m) for m in suspects if not trials.on(np.delete(pool, m)).agrees(full)]
    # With no support, the decision is degenerate unless no scenario bears on it at all.
    enough = trials.on(np.array(needed)).agrees(full) if needed else not full.ties().size
    return Support(needed, degenerate=not enough)
