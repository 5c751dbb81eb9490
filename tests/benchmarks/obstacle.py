"""A sparse obstacle problem with convection, beside CVXPY + Clarabel on its symmetric twin."""

import argparse
from functools import partial
from statistics import median

import numpy as np

import vilab as vl
from tests.benchmarks.problems import obstacle
from tests.benchmarks.timing import alone, figure, peak_megabytes, seeds, table, timed


def ours(M, q, psi):
    return vl.solve(vl.VI(vl.Affine(M, q), vl.Box(psi, np.inf))).x


def clarabel(M, q, psi, factor="auto"):
    import cvxpy as cp  # not loaded where vilab's memory is measured

    u = cp.Variable(len(q))
    energy = cp.quad_form(u, cp.psd_wrap(M)) / 2 + q @ u
    cp.Problem(cp.Minimize(energy), [u >= psi]).solve(
        solver=cp.CLARABEL, direct_solve_method=factor
    )
    return u.value


def run(solve, grid, seed, convection):
    """Seconds, megabytes and the largest entry of the natural residual."""
    solve(*obstacle(10, seed, convection))
    M, q, psi = obstacle(grid, seed, convection)
    seconds, u = timed(lambda: solve(M, q, psi))
    return seconds, peak_megabytes(), np.abs(np.minimum(u - psi, M @ u + q)).max()


def main(grid=316, count=3):
    def row(name, solve, convection):
        runs = [alone(run, solve, grid, seed, convection) for seed in seeds(count)]
        seconds, peaks, errors = zip(*runs, strict=True)
        return name, figure(median(seconds)), figure(max(peaks)), f"{max(errors):.0e}"

    print(f"{grid**2:,} variables; the median time over {count} seeds, building included.\n")
    cases = [
        ("vilab, with convection", ours, 20.0),
        ("vilab, symmetric twin", ours, 0.0),
        ("CVXPY + Clarabel, symmetric twin", clarabel, 0.0),
        ("the same with qdldl", partial(clarabel, factor="qdldl"), 0.0),
    ]
    table(["solver", "time, s", "peak memory, MB", "residual"], (row(*case) for case in cases))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grid", type=int, default=316, help="points along a side")
    parser.add_argument("--count", type=int, default=3, help="how many seeds")
    main(**vars(parser.parse_args()))
