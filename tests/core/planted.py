"""Random monotone problems built around a known solution."""

import numpy as np
import scipy.sparse as sp

import vilab as vl


def plant(seed, *, degenerate=False, singular=False, spread=0, bend=False, sparse=False, most=40):
    """Return a problem, its planted solution, each variable's unit, and a function that checks x.

    `degenerate` leaves limits reached with no force, and repeats rows. `singular` makes the
    matrix of low rank. `spread` scales variables and rows by up to 10^±spread, and `bend` adds
    a monotone nonlinear term.
    """
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, most))
    keep = rng.random((n, n)) < (3 / n if sparse else 1)
    B, K = rng.normal(size=(2, n, n)) * keep
    M = B @ B.T / n + rng.choice([0, 1]) * (K - K.T) / n**0.5 + 0.05 * np.eye(n)
    if singular:
        B[:, rng.integers(0, n) :] = 0
        M = B @ B.T / n + rng.choice([0, 1]) * B @ (K - K.T) @ B.T / n
    x = rng.normal(size=n) * (rng.random(n) < 0.8)
    side = rng.choice([-1, 0, 0, 1], n)
    far = rng.choice([0, 0.5, 1])
    lower, upper = (np.where(rng.random(n) < far, np.inf, rng.uniform(0.1, 3, n)) for _ in "lu")
    lower, upper = np.where(side < 0, x, x - lower), np.where(side > 0, x, x + upper)
    m, e = int(rng.integers(0, n)), int(rng.integers(0, n // 3 + 1))
    A = rng.normal(size=(m + e, n)) * (rng.random((m + e, n)) < (4 / n if sparse else 1))
    tight = np.r_[rng.random(m) < 0.3, np.ones(e, bool)]
    y = np.r_[rng.uniform(0.1, 2, m), rng.normal(size=e)] * tight
    z = side * rng.uniform(0.1, 2, n)
    if degenerate:
        y, z = y * (rng.random(m + e) < 0.5), z * (rng.random(n) < 0.5)
        for first, last in (0, m - 1), (m, m + e - 1):
            if first < last:
                A[last], tight[last], y[last] = A[first], tight[first], 0
    b = A @ x + np.where(tight, 0, rng.uniform(0.1, 2, m + e))
    q = -(M @ x + A.T @ y + z)
    c = rng.uniform(0, 2, n) * bend

    def plain(v):
        return M @ v + q + (c * (np.sinh(v) - np.sinh(x)) if bend else 0)

    d, r = 10 ** rng.uniform(-spread, spread, n), 10 ** rng.uniform(-spread, spread, m + e)
    money = 10 ** rng.uniform(-2 * spread, 2 * spread)
    form = sp.csr_array if sparse else np.array
    F = vl.Affine(form(money * M / np.outer(d, d)), money * q / d)
    if bend:
        F = F + vl.Function(
            lambda u: money * c * (np.sinh(u / d) - np.sinh(x)) / d,
            n,
            lambda u: form(np.diag(money * c * np.cosh(u / d) / d**2)),
        )
    rows = r[:, None] * A / d
    X = vl.Polyhedron(
        form(rows[:m]), (r * b)[:m], form(rows[m:]), (r * b)[m:], lower * d, upper * d
    )

    def error(solution):
        """The KKT error of a solution, recomputed in the plain units."""
        v, named = solution.x / d, solution.multipliers
        w = np.r_[named.get("A_ub", []), named.get("A_eq", [])] * r / money
        slack = b - A @ v
        own = v - np.clip(v - plain(v) - A.T @ w, lower, upper)
        return np.abs(np.r_[own, np.minimum(w, slack)[:m], slack[m:]]).max()

    return vl.VI(F, X), x * d, d, error
