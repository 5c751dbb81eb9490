"""Composed games, from costs to an equilibrium: ``python -m tests.benchmarks.games``.

Times are this process's CPU time, with building and compiling included. SymPy's cache is cleared
before each run. The large games run in a process of their own, whose peak memory is reported.
"""

import contextlib
import io
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from sympy.core.cache import clear_cache

import games
from games.models.charging import paper_arrays
from tests.games import instances


def timed(work, repeats=5):
    """The median seconds of `work`, after one run that loads what it needs; and its result."""
    times = []
    for _ in range(repeats + 1):
        clear_cache()
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return float(np.median(times[1:])), result


def nashopt_cournot():
    import jax.numpy as jnp
    from nashopt import GNEP

    def firm(i, c, b):
        price = lambda q: (5000 / jnp.sum(q)) ** (1 / 1.1)  # noqa: E731
        return lambda q: (c - price(q)) * q[i] + b / (b + 1) * 5 ** (-1 / b) * q[i] ** (1 + 1 / b)

    costs = list(map(firm, range(5), instances.UNIT_COSTS, instances.ELASTICITIES))
    return np.array(GNEP([1] * 5, costs, lb=np.zeros(5)).solve(np.full(5, 10.0), verbose=0).x)


def nashopt_quadratic(Q, c, A, b, solver):
    from nashopt import GNEP_LQ

    ones = np.ones(c.shape[1])
    limits = {"lb": -ones, "ub": ones, "A": A, "b": b}
    game = GNEP_LQ([10] * 20, list(Q), list(c), **limits, variational=True, solver=solver)
    return np.array(game.solve().x)


def against_nashopt():
    arrays = instances.quadratic_arrays(seed=101)
    peers = {name: partial(nashopt_quadratic, *arrays, name) for name in ("dr_daqp", "log_ipm")}
    cases = [
        ("Five-firm Cournot, SymPy costs", instances.five_firms, {"default": nashopt_cournot}),
        ("20 players × 10, 20 shared rows", partial(instances.quadratic_game, *arrays), peers),
    ]
    print("| game | vilab, ms | nashopt, ms | its solver | ratio | difference in x |")
    print("|---|--:|--:|---|--:|--:|")
    for name, build, rivals in cases:
        ours, x = timed(lambda build=build: build().solve().x, 9)
        for solver, rival in rivals.items():
            try:
                with contextlib.redirect_stdout(io.StringIO()):
                    theirs, y = timed(rival, 3)
            except ImportError:
                print(f"| {name} | {1e3 * ours:.1f} | not installed | | | |")
                continue
            figures = f"{theirs / ours:.1f}× | {np.abs(x - y).max():.0e}"
            print(f"| {name} | {1e3 * ours:.1f} | {1e3 * theirs:.1f} | {solver} | {figures} |")


def by_hand():
    print("| charging: N, n, M | `ev_charging`, ms | `AggregativeGame`, ms | ratio |")
    print("|---|--:|--:|--:|")
    for size, repeats in ((20, 24, 500), 15), ((1000, 24, 2000), 5), ((5000, 24, 10_000), 3):
        arrays = paper_arrays(*size, seed=101)
        ready, written = (
            timed(lambda build=build, arrays=arrays: build(**arrays).solve(), repeats)[0]
            for build in (games.ev_charging, instances.charging_by_hand)
        )
        print(f"| {size} | {1e3 * ready:.1f} | {1e3 * written:.1f} | {written / ready:.2f} |")


def at_scale(kind):
    """The seconds at 10,000 and at 100,000 players, those of the regret, and the peak in MB."""
    seconds = []
    for size in 100, 10_000, 100_000:
        build = partial(instances.congestion, size, seed=101)
        if kind == "network":
            build = partial(instances.public_goods, instances.planar_graph(size, seed=101))
        start = time.process_time()
        found = build().solve()
        seconds.append(time.process_time() - start)
    start = time.process_time()
    found.regret()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return *seconds[1:], time.process_time() - start, peak


def large():
    print("| nonlinear game | 10,000 players, s | 100,000, s | growth | regret, s | peak, MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for kind, name in ("aggregative", "Aggregative, 4 slots"), ("network", "Planar network"):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            small, big, regret, peak = pool.submit(at_scale, kind).result()
        print(
            f"| {name} | {small:.2f} | {big:.2f} | {big / small:.1f}× | {regret:.2f} | {peak:.0f} |"
        )


def others():
    print("| game | s | accuracy |\n|---|--:|---|")
    city = instances.city(seed=101)
    seconds, traffic = timed(lambda: games.routing(*city).solve(), 3)
    print(f"| Routing: 24 nodes, 76 edges, 500 pairs | {seconds:.2f} | gap {traffic.gap:.0e} |")
    seconds, found = timed(lambda: instances.uncertain_targets(100_000, seed=101).solve(), 3)
    name = "Symbolic scenario game: 10 variables, 100,000 scenarios"
    print(f"| {name} | {seconds:.2f} | residual {found.residual:.0e} |")


def main():
    for table in large, by_hand, others, against_nashopt:
        table()
        print(flush=True)


if __name__ == "__main__":
    main()
