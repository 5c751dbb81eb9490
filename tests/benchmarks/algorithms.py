"""The cost of selection, and of the driver."""

import time
from functools import partial

import numpy as np
import scipy.sparse as sp

import vilab as vl
from tests.selection import cases


def seconds(*jobs, repeats):
    """The least CPU time of each job, the jobs taking turns."""
    times = np.zeros((repeats, len(jobs)))
    for row in times:
        for k, job in enumerate(jobs):
            began = time.process_time()
            job()
            row[k] = time.process_time() - began
    return times.min(axis=0)


def selection():
    print("| least norm | plain, ms | selected, ms | ratio | worst error |\n|---|---|---|---|---|")
    families = {
        "affine of rank n/2, n = 500": partial(cases.affine, n=500),
        "matrix game, n = 500": partial(cases.matrix_game, n=500),
        "Aᵀ sinh(Ax − b), n = 500": partial(cases.nonlinear, n=500),
        "EV with flat slots, 20 × 24, 500 scenarios": lambda s: cases.charging(s, 20, 24, 500),
        "the same, 1,000 vehicles": lambda s: cases.charging(s, 1000, 24, 500),
    }
    for name, family in families.items():
        rows, errors = [], []
        for seed in 11, 12, 13:
            (first, oracle), (second, _) = family(seed), family(seed)  # nothing is cached
            began = time.process_time()
            plain = vl.solve(first)
            middle = time.process_time()
            x = vl.solve(second, select="min_norm").x
            rows.append([middle - began, time.process_time() - middle])
            if first.dim <= 1000:
                known = oracle(plain.x) if name.startswith("EV") else oracle()
                errors.append(np.abs(x[: len(known)] - known).max())
        plain, chosen = 1e3 * np.median(rows, axis=0)
        error = f"{max(errors):.0e}" if errors else ""
        print(f"| {name} | {plain:.0f} | {chosen:.0f} | {chosen / plain:.1f} | {error} |")


@vl.algorithm
def extragradient(vi, x, *, step):
    while True:
        ahead = vi.project(x - step * vi.F(x))
        x = vi.project(x - step * vi.F(ahead))
        yield x


def by_hand(M, q, step, count):
    """The bare loop: it is told how many iterations to take, and tests nothing."""
    x = np.zeros(len(q))
    for _ in range(count):
        ahead = np.clip(x - step * (M @ x + q), -1, 1)
        x = np.clip(x - step * (M @ ahead + q), -1, 1)
    return x


def driver(n=1000):
    print("| extragradient, n = 1,000 | iterations | by hand, ms | driver, ms | added |")
    print("|---|---|---|---|---|")
    rng = np.random.default_rng(0)
    B, K, q = rng.normal(size=(n, n // 2)), rng.normal(size=(n, n)), 2 * rng.normal(size=n)
    matrices = {
        "dense": B @ B.T / n + (K - K.T) / (2 * n) ** 0.5 + 0.1 * np.eye(n),
        "tridiagonal": sp.diags_array([-1.5, 2.1, -0.5], offsets=[-1, 0, 1], shape=(n, n)).tocsr(),
    }
    for name, M in matrices.items():
        problem = vl.VI(vl.Affine(M, q), vl.Box(-np.ones(n), 1))
        for kind, method in ("a user's", extragradient), ("built in", vl.algorithms.extragradient):
            solve = partial(vl.solve, problem, method(step=0.2))
            count = solve().iterations
            hand, driven = 1e3 * seconds(partial(by_hand, M, q, 0.2, count), solve, repeats=7)
            added = f"{driven / hand - 1:.0%}"
            print(f"| {name}, {kind} | {count} | {hand:.1f} | {driven:.1f} | {added} |")


def main():
    selection()
    print()
    driver()


if __name__ == "__main__":
    main()
