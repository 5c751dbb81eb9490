"""In which scenarios, each taken alone, a point is an equilibrium."""

import numpy as np

from vilab.core.arrays import Array, Mask, Vector, largest
from vilab.linalg import Matrix
from vilab.operators import Operator
from vilab.sets import Set


def solves_each(x: Vector, F: Operator, X: Set, S: Matrix, G: Array, share: float) -> Mask:
    """For each row of G, whether x solves VI(F + Sᵀ G_m, X), to within a `share` of its size."""
    own, length = F.apply(x), largest(x) or min(largest(X.bounds().extent), 1.0)
    swing = largest(F.apply(X.bounds().clip(x * (1 - 1e-4))) - own) * 1e4
    tolerance = share * length
    gain = largest(S.entrywise(np.abs).rmatvec(np.ones(S.shape[0])))
    steps = length / np.maximum(gain * np.abs(G).max(axis=1), max(largest(own), swing, 1e-300))
    stays = np.ones(len(G), dtype=bool)
    for m in range(len(G)):
        if stays[m]:
            move = X.project(x - steps[m] * (own + S.rmatvec(G[m]))) - x
            stays[m] = largest(move) <= tolerance
            if not stays[m]:  # a feasible move: every scenario in which it clearly pays fails
                saving = -steps[m:] * (own @ move + G[m:] @ S.matvec(move))
                stays[m:] &= saving <= tolerance * (np.abs(move).sum() + 1e-6 * length * len(x))
    return stays
