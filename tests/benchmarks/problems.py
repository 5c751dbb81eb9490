"""Seeded benchmark problems as plain arrays, and their errors.

Nothing here uses vilab. The classes need NumPy alone, so that the system's Python can build them.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np


@dataclass
class Problem:
    """F(x) = Mx + q on lower ≤ x ≤ upper, Ax ≤ b. The first `equalities` rows hold as Ax = b.

    As a game, it has `players` blocks of one size, and M's diagonal blocks are symmetric.
    """

    M: np.ndarray
    q: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    A: np.ndarray
    b: np.ndarray
    equalities: int
    players: int

    @property
    def start(self):
        return np.zeros(len(self.lower))

    @property
    def floor(self):
        """The lower bounds of the rows' multipliers."""
        return np.where(np.arange(len(self.b)) < self.equalities, -np.inf, 0)

    def F(self, x):
        return self.M @ x + self.q

    def jacobian(self, x):
        return self.M

    def error(self, x):
        """The largest entry of the natural residual of the KKT system, from x alone.

        The multipliers are fitted by least squares on the active set. A poor fit can only
        overstate the error.
        """
        if not np.isfinite(x).all():
            return np.inf
        value, excess, errors = self.F(x), self.A @ x - self.b, []
        for margin in (1e-4, 1e-6, 1e-8):
            free = (x > self.lower + margin) & (x < self.upper - margin)
            active, y = excess > -margin, np.zeros(len(self.b))
            if active.any():
                y[active] = np.linalg.lstsq(self.A[active][:, free].T, -value[free], rcond=None)[0]
            in_x = x - np.clip(x - value - y @ self.A, self.lower, self.upper)
            in_y = y - np.maximum(y + excess, self.floor)
            errors.append(np.abs(np.concatenate([in_x, in_y])).max())
            if errors[-1] < 1e-10:
                break
        return min(errors)


def _on_cube(rng, M, q, inequalities=0, equalities=0, players=None):
    """The problem on [−1, 1]ⁿ, with dense rows that a point inside the cube satisfies."""
    n = len(q)
    A = rng.normal(size=(equalities + inequalities, n)) / np.sqrt(n)
    b = A @ rng.uniform(-0.5, 0.5, n)
    b[equalities:] += rng.uniform(0, 0.5, inequalities)
    return Problem(M, q, -np.ones(n), np.ones(n), A, b, equalities, players or n)


def _skew(rng, n):
    S = rng.normal(size=(n, n)) / np.sqrt(2 * n)
    return S - S.T


def _monotone(rng, skew):
    n = len(skew)
    B = rng.normal(size=(n, n // 2)) / np.sqrt(n)
    return B @ B.T + skew + 0.1 * np.eye(n), 2 * rng.normal(size=n)


def box(n, seed):
    """M = BBᵀ + skew + 0.1 I, with B of rank n/2 and entries of order 1/√n. q is of order 2."""
    rng = np.random.default_rng(seed)
    return _on_cube(rng, *_monotone(rng, _skew(rng, n)))


def polyhedron(n, seed):
    """`box`, with n/5 inequalities and n/20 equalities."""
    rng = np.random.default_rng(seed)
    return _on_cube(rng, *_monotone(rng, _skew(rng, n)), n // 5, n // 20)


def game(seed, players=20, width=10, rows=20):
    """Quadratic costs with no potential, and shared inequalities."""
    rng = np.random.default_rng(seed)
    between = np.kron(1 - np.eye(players), np.ones((width, width)))
    return _on_cube(rng, *_monotone(rng, _skew(rng, players * width) * between), rows, 0, players)


def ill_conditioned(n, seed):
    """Eigenvalues from 1e-4 to 1, a skew part of order 0.01, and 70% of the variables free."""
    rng = np.random.default_rng(seed)
    Q = np.linalg.qr(rng.normal(size=(n, n)))[0]
    M = Q * np.logspace(-4, 0, n) @ Q.T + 0.01 * _skew(rng, n)
    side = np.where(rng.permutation(n) < 0.7 * n, 0, rng.choice([-1, 1], n))
    x = np.where(side, side, rng.uniform(-0.9, 0.9, n))
    return _on_cube(rng, M, -M @ x - side * rng.uniform(0.1, 1, n))


class Fleet(Problem):
    """Vehicles that pay x_i·(slope ∘ σ + price), with σ = Σ x_i under a shared line limit."""

    def __init__(self, seed, vehicles=50, slots=24):
        rng, N, n = np.random.default_rng(seed), vehicles, slots
        demand = 1 + 0.35 * np.cos(2 * np.pi * (np.arange(n) / n - 0.75))
        self.slope, self.price = 0.4 * demand / N, 0.5 * demand
        self.power = np.outer(rng.uniform(6, 15, N), np.ones(n))
        self.energy = rng.uniform(0, 35 * n / 12, N)
        self.limit = np.full(n, 1.2 * self.energy.sum() / n)
        M = np.kron(np.eye(N) + 1, np.diag(self.slope))
        A = np.vstack([-np.kron(np.eye(N), np.ones(n)), np.tile(np.eye(n), N)])
        b = np.concatenate([-self.energy, self.limit])
        super().__init__(M, np.tile(self.price, N), np.zeros(N * n), self.power.ravel(), A, b, 0, N)

    def F(self, x):
        x = x.reshape(self.power.shape)
        return (self.slope * (x + x.sum(axis=0)) + self.price).ravel()


class Cournot(Problem):
    """Murphy, Sherali and Soyster's five firms, from their start. It is the same for any seed."""

    cost, beta = np.array([10.0, 8, 6, 4, 2]), np.array([1.2, 1.1, 1, 0.9, 0.8])
    scale, gamma = 0.2, 1.1

    def __init__(self, seed=None):
        rows = np.empty((0, 5)), np.empty(0)
        super().__init__(None, None, np.zeros(5), np.full(5, np.inf), *rows, 0, 5)

    @property
    def start(self):
        return np.full(5, 10.0)

    def price(self, total):
        return (5000 / total) ** (1 / self.gamma)

    def F(self, x):
        total = x.sum()
        revenue = self.price(total) * (1 - x / (self.gamma * total))
        return self.cost + (self.scale * x) ** (1 / self.beta) - revenue

    def jacobian(self, x):
        total = x.sum()
        fall = self.price(total) / (self.gamma * total)
        own = self.scale / self.beta * (self.scale * x) ** (1 / self.beta - 1) + fall
        return np.diag(own) + (fall * (1 - (1 + 1 / self.gamma) * x / total))[:, None]


CLASSES = {
    **{f"box-{n}": partial(box, n) for n in (100, 200, 1000)},
    **{f"polyhedron-{n}": partial(polyhedron, n) for n in (100, 200, 1000)},
    "game-20x10": game,
    **{f"ill-conditioned-{n}": partial(ill_conditioned, n) for n in (100, 200, 1000)},
    "fleet-50x24": Fleet,
    "cournot-5": Cournot,
}


def obstacle(grid, seed, convection=20.0):
    """(M, q, ψ): a membrane u ≥ ψ on the unit square, with F(u) = Mu + q and grid² variables.

    F is h² times −Δu + v·∇u + 8, by central differences, with u = 0 on the edge. The wind v is
    constant, so it adds a skew part alone: `convection=0` gives the symmetric twin. ψ has five
    hills.
    """
    import scipy.sparse as sp

    rng, h = np.random.default_rng(seed), 1 / (grid + 1)

    def along(wind):
        diagonals = [-1 - wind * h / 2, 2.0, -1 + wind * h / 2]
        return sp.diags_array(diagonals, offsets=[-1, 0, 1], shape=(grid, grid))

    M = sp.kronsum(along(convection), along(convection / 2), format="csr")
    s, t = np.meshgrid(*[h * np.arange(1, grid + 1)] * 2)
    hills = rng.uniform([0.2, 0.2, 0.5], [0.8, 0.8, 1], (5, 3))
    psi = sum(top * np.exp(-((s - a) ** 2 + (t - b) ** 2) / 0.02) for a, b, top in hills) - 0.2
    return M, np.full(grid**2, 8 * h**2), psi.ravel()
