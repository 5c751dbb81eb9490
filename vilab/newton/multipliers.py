"""Multipliers, labelled by constraint."""

import numpy as np

from vilab.core.arrays import Vector, largest
from vilab.core.errors import SolveError
from vilab.linalg import Diagonal
from vilab.newton.constraints import Constraints
from vilab.newton.strategy import point_at, solve_system
from vilab.newton.system import System


def labelled(box: Constraints, x: Vector, value: Vector, rows: Vector) -> dict[str, Vector]:
    """The bounds' multipliers, and the rows' under their names. Groups of one name are joined."""
    push = box.gradients(x).add_rmatvec(rows, value.copy())
    nearer_lower = x - box.lower <= box.upper - x
    near = 1e-6 * np.minimum(largest(x), box.extent)
    named = {
        "lower": np.where((x <= box.lower + near) & nearer_lower, np.maximum(push, 0), 0),
        "upper": np.where(x >= box.upper - near, np.maximum(-push, 0), 0),
    }
    for at, group in box.places:
        own = np.where(group.lower == -np.inf, np.maximum(rows[at], 0), rows[at])
        named[group.name] = np.concatenate([named.get(group.name, []), own])
    return named


def recover(box: Constraints, x: Vector, value: Vector) -> Vector:
    """The rows' multipliers at a solution x: those of the projection that has x as its answer."""
    if not box.rows:
        return np.empty(0)
    stiffness = 1e-3 * (largest(value) or 1.0) / (largest(x) or 1.0)
    system = System.of_matrix(Diagonal(np.full(len(x), stiffness)), value - stiffness * x, box)
    if found := solve_system(system, point_at(system, box.clip(x)), 1e-8, warm=True):
        return found.multipliers
    raise SolveError("this point has no multipliers that could be computed")
