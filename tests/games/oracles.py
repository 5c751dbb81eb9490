"""Independent answers for the charging game. Nothing here imports vilab."""

import numpy as np

EDGES = [
    "plain",
    "one vehicle",
    "one scenario",
    "one slot",
    "repeated scenarios",
    "zero energy",
    "no energy at all",
    "exact fill",
    "negative prices",
    "negative prices, no upper limit",
    "flat scenarios",
    "windows",
    "other money",
    "other energy",
    "line limit",
    "integers",
]


def charging_arrays(edge, seed):
    """The arguments of a random charging game that has this edge case."""
    rng = np.random.default_rng([seed, EDGES.index(edge)])
    N = 1 if edge == "one vehicle" else int(rng.integers(2, 25))
    n = 1 if edge == "one slot" else int(rng.integers(2, 25))
    M = 1 if edge == "one scenario" else int(rng.integers(2, 80))
    a0, b0 = rng.uniform(0.2, 1, n) / N, rng.uniform(0, 1, n)
    A, B = rng.lognormal(-3, 0.5, (M, n)), rng.uniform(0, N / 2, (M, n))
    P = np.repeat(rng.uniform(3, 12, (N, 1)), n, axis=1)
    if edge in ("windows", "exact fill") or rng.random() < 0.3:
        P *= rng.random((N, n)) < 0.6
    E, most, line = P.sum(axis=1) * rng.uniform(0, 0.9, N), None, None
    if edge == "repeated scenarios":
        again = rng.integers(0, max(1, M // 5), M)
        A, B = A[again], B[again]
    if edge in ("zero energy", "no energy at all"):
        E[:: 2 if edge == "zero energy" else 1] = 0
    if edge == "exact fill":
        E[:: 1 + seed % 2] = P[:: 1 + seed % 2].sum(axis=1)
    if edge.startswith("negative"):
        b0, B = b0 - 2, B - N / 2
    if edge == "negative prices" or (edge == "windows" and seed % 2):
        most = E * (1 + 0.2 * (seed % 3 == 0))
    if edge == "flat scenarios":
        A = 0 * A
    if edge == "line limit":
        line = 1.05 * (P * (E / np.maximum(P.sum(axis=1), 1e-9))[:, None]).sum(axis=0)
    if edge == "integers":
        P, B, A = np.floor(P), np.floor(B / N * 6), 0 * A
        E, a0, b0 = np.floor(np.minimum(E, P.sum(axis=1))), np.ones(n), np.zeros(n)
    money = 10.0 ** rng.choice([-9, -3, 4, 9]) if edge == "other money" else 1
    unit = 10.0 ** rng.choice([-6, -3, 3, 6]) if edge == "other energy" else 1
    return {
        "base_slope": a0 * money / unit**2,
        "base_price": b0 * money / unit,
        "slopes": A * money / unit**2,
        "prices": B * money / unit,
        "max_power": P * unit,
        "energy": E * unit,
        "max_energy": most,
        "line_limit": line,
    }


def _limits(arrays):
    E = np.asarray(arrays["energy"], dtype=float)
    P = np.broadcast_to(
        np.reshape(arrays["max_power"], (len(E), -1)), (len(E), arrays["prices"].shape[1])
    )
    most = arrays.get("max_energy")
    return P, E, np.full(len(E), np.inf) if most is None else most


def project(z, P, E, most):
    """Onto each vehicle's set, by bisection on the shift."""
    target = np.clip(np.clip(z, 0, P).sum(axis=1), E, most)
    low, high = (z - P).min(axis=1), z.max(axis=1)
    for _ in range(80):
        middle = (low + high) / 2
        over = np.clip(z - middle[:, None], 0, P).sum(axis=1) > target
        low, high = np.where(over, middle, low), np.where(over, high, middle)
    return np.clip(z - high[:, None], 0, P)


def violation(arrays, x, y, tolls=None, skew=None):
    """The worst breach of the optimality conditions, each relative to its own units."""
    P, E, most = _limits(arrays)
    a0, b0, A, B = (arrays[name] for name in ("base_slope", "base_price", "slopes", "prices"))
    N, total = len(x), x.sum(axis=0)
    g = (A * total + B) @ total / N
    terms = [a0 * (total + x), b0, y @ (2 * A * total) / N, y @ B / N]
    terms += [] if tolls is None or not len(tolls) else [tolls]
    terms += [] if skew is None else [skew @ total]
    length = np.abs(x).max() or P.max() or 1.0
    force = max(np.abs(term).max() for term in terms) or 1.0
    bill = ((np.abs(A) * total + np.abs(B)) @ total).max() / N or 1.0
    breaches = [
        np.abs(x - project(x - length / force * sum(terms), P, E, most)).max() / length,
        abs(y.sum() - 1),
        -y.min(),
        (g.max() - g[y > 0]).max() / bill,
    ]
    if arrays.get("line_limit") is not None:
        slack = (arrays["line_limit"] - total) / (N * length)
        breaches.append(np.abs(np.minimum(slack, tolls / force)).max())
    return max(breaches)


def best_gains(arrays, x):
    """Each vehicle's gain from its best response, by CVXPY."""
    import cvxpy as cp

    P, E, most = _limits(arrays)
    a0, b0, A, B = (arrays[name] for name in ("base_slope", "base_price", "slopes", "prices"))
    gains = []
    for i in range(len(x)):
        v, rest = cp.Variable(x.shape[1]), x.sum(axis=0) - x[i]
        worst = cp.max(A @ cp.square(v + rest) + B @ (v + rest)) / len(x)
        cost = a0 @ cp.square(v) + (a0 * rest + b0) @ v + worst
        v.value = x[i]
        before = cost.value
        limits = [v >= 0, v <= P[i], cp.sum(v) >= E[i], cp.sum(v) <= min(most[i], P[i].sum() + 1)]
        if arrays.get("line_limit") is not None:
            limits.append(v + rest <= arrays["line_limit"])
        gains.append(before - cp.Problem(cp.Minimize(cost), limits).solve(cp.CLARABEL))
    return np.array(gains)


def least_weights(arrays, x):
    """The least-norm weights for which x is optimal, by CVXPY, with no line limit."""
    import cvxpy as cp

    P, E, most = _limits(arrays)
    a0, b0, A, B = (arrays[name] for name in ("base_slope", "base_price", "slopes", "prices"))
    N, total = len(x), x.sum(axis=0)
    g = (A * total + B) @ total / N
    y, level = cp.Variable(len(g), nonneg=True), cp.Variable(N)
    limits = [cp.sum(y) == 1, cp.multiply(g < g.max() - 1e-9, y) == 0]
    for i in range(N):
        push = a0 * (total + x[i]) + b0 + y @ (2 * A * total + B) / N - level[i]
        limits += [
            cp.multiply(x[i] > 1e-9, push) <= 1e-9,
            cp.multiply(x[i] < P[i] - 1e-9, push) >= -1e-9,
        ]
        limits += [level[i] <= 0] * int(x[i].sum() > E[i] + 1e-9)
        limits += [level[i] >= 0] * int(x[i].sum() < most[i] - 1e-9)
    cp.Problem(cp.Minimize(cp.sum_squares(y)), limits).solve(cp.CLARABEL)
    return y.value
