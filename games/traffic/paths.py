"""The routing game on the paths found so far."""

from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp

from games.traffic.roads import Delays, Path, Roads
from vilab.core.arrays import Vector
from vilab.driver import VI
from vilab.linalg import Sparse
from vilab.sets import Budget
from vilab.solving import solve

Loads = list[dict[Path, float]]  # for each pair, the flow on each of its paths


def incidence(paths: list[Path], edges: int) -> sp.csr_array:
    """The matrix that turns flows on paths into flows on edges."""
    used = np.fromiter(chain.from_iterable(paths), np.intp)
    starts = np.cumsum([0, *map(len, paths)])
    return sp.csc_array((np.ones(len(used)), used, starts), (edges, len(paths))).tocsr()


def edge_flows(loads: Loads, edges: int) -> Vector:
    flows = np.array([flow for load in loads for flow in load.values()])
    return incidence([path for load in loads for path in load], edges) @ flows


def equilibrate(roads: Roads, delays: Delays, loads: Loads, **options: Any) -> Loads:
    """Share each pair's volume among its paths until none is dearer than another in use.

    Pairs with one path only load the edges. The others are like players, padded to as many paths.
    """
    choosing = [k for k, load in enumerate(loads) if len(load) > 1]
    width = max(len(loads[k]) for k in choosing)
    paths = [path for k in choosing for path in [*loads[k], *[()] * (width - len(loads[k]))]]
    real = np.array([bool(path) for path in paths])
    start = np.zeros(len(paths))
    start[real] = [flow for k in choosing for flow in loads[k].values()]
    fixed = edge_flows([load for load in loads if len(load) == 1], delays.dim)
    F = delays.pullback(Sparse(incidence(paths, delays.dim)), fixed)
    volumes = roads.volumes[choosing]
    X = Budget(0, np.where(real, np.inf, 0).reshape(-1, width), volumes, volumes)
    solution = solve(VI(F, X), x0=start, strict=False, **options)
    shared, loads = X.project(solution.x) if not solution.converged else solution.x, list(loads)
    for k, flows in zip(choosing, shared.reshape(-1, width).tolist(), strict=True):
        loads[k] = {path: flow for path, flow in zip(loads[k], flows, strict=False) if flow > 0}
    return loads
