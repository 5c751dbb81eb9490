"""The peers of the class benchmark. Each gives the methods, by name, that it has for a problem."""

from functools import cache, partial

import cvxpy as cp
import daqp
import nashopt
import numpy as np

from tests.benchmarks.problems import Cournot, Fleet, polyhedron
from tests.benchmarks.timing import TARGET


def daqp_methods(p):
    if p.M is None:
        return {}
    as_program = {"QP": partial(_daqp, False)} if isinstance(p, Fleet) else {}
    return as_program | {"AVI": partial(_daqp, True)}


def _daqp(is_avi, p):
    n, equal = len(p.q), p.floor < 0
    upper = np.concatenate([p.upper, p.b])
    lower = np.concatenate([p.lower, np.where(equal, p.b, -1e30)])
    sense = np.concatenate([np.zeros(n), 5 * equal]).astype(np.intc)
    return daqp.solve(p.M, p.q, p.A, upper, lower, sense, is_avi=is_avi, primal_tol=TARGET)[0]


def cvxpy_methods(p):
    """Only the fleet has a potential. The tolerances are the defaults, then tighter ones."""
    if not isinstance(p, Fleet):
        return {}
    methods = {"PIQP": partial(_potential, "PIQP"), "Clarabel": partial(_potential, "CLARABEL")}
    for tol in (1e-10, 1e-12, 1e-14):
        piqp = ("eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel")
        clarabel = ("tol_feas", "tol_gap_abs", "tol_gap_rel")
        for name, keys in (("PIQP", piqp), ("Clarabel", clarabel)):
            methods[f"{name} at {tol:.0e}"] = partial(methods[name], **dict.fromkeys(keys, tol))
    return methods


def _potential(solver, p, **settings):
    x, total = cp.Variable(p.power.shape, bounds=[0, p.power]), cp.Variable(len(p.price))
    cost = (cp.sum(cp.square(x) @ p.slope) + cp.square(total) @ p.slope) / 2 + p.price @ total
    rows = [cp.sum(x, axis=1) >= p.energy, cp.sum(x, axis=0) == total, total <= p.limit]
    cp.Problem(cp.Minimize(cost), rows).solve(solver=solver, **settings)
    return x.value.ravel()


def nashopt_methods(p):
    """nashopt takes a dense n × n cost for each player, so it is not given the largest classes."""
    if isinstance(p, Cournot):
        return {solver: partial(_cournot, solver) for solver in ("hybr", "lm")}
    if p.players * p.M.size > 1e7:
        return {}
    _compile_lemke()
    solvers = "dr_daqp", "op_extrap", "lemke", "lemke_dual", "log_ipm", "qp_gnep"
    return {solver: partial(_quadratic_game, solver) for solver in solvers}


@cache
def _compile_lemke():
    """Its first call takes seconds, which no trial is charged for."""
    _quadratic_game("lemke", polyhedron(20, 0))


def _quadratic_game(solver, p):
    n, e = len(p.q), p.equalities
    width, costs = n // p.players, []
    for first in range(0, n, width):
        own, Q = slice(first, first + width), np.zeros((n, n))
        Q[own], Q[:, own] = p.M[own], p.M[own].T
        costs.append(Q)
    slack = {"A": np.eye(1, n), "b": p.upper[:1] + 1}  # these solvers want a shared row
    rows = {"A": p.A[e:], "b": p.b[e:]} if len(p.b) > e else slack
    if e:
        rows |= {"Aeq": p.A[:e], "beq": p.b[:e]}
    sizes, linear = [width] * p.players, [p.q] * p.players
    game = nashopt.GNEP_LQ(
        sizes, costs, linear, lb=p.lower, ub=p.upper, variational=True, solver=solver, **rows
    )
    return np.asarray(game.solve().x)


def _cournot(solver, p):
    def cost(i, x):
        power = 1 + 1 / p.beta[i]
        making = p.cost[i] * x[i] + (p.scale * x[i]) ** power / (p.scale * power)
        return making - x[i] * p.price(x.sum())

    game = nashopt.GNEP([1] * 5, [partial(cost, i) for i in range(5)], lb=p.lower)
    return np.asarray(game.solve(p.start, solver=solver, verbose=0).x)


def extragradient_methods(p):
    fixed = {} if p.M is None else {"fixed step": partial(_extragradient, True)}
    return {"backtracking": partial(_extragradient, False)} | fixed


def _extragradient(fixed, p):
    """Korpelevich's method with clipping, on the KKT system if there are rows.

    The fixed step is 0.9/L, with L from ten power iterations. The other starts at 1, and shrinks
    whenever it exceeds 0.9 over the slope between the two points, which costs no evaluation.
    """
    n, m = len(p.lower), len(p.b)
    norms = np.linalg.norm(p.A, axis=1)
    A, b = p.A / norms[:, None], p.b / norms
    lower, upper = np.concatenate([p.lower, p.floor]), np.concatenate([p.upper, np.full(m, np.inf)])
    tol = TARGET / 2 / norms.max(initial=1)

    def kkt(z):
        return np.concatenate([p.F(z[:n]) + z[n:] @ A, b - A @ z[:n]])

    def clip(z):
        return np.minimum(np.maximum(z, lower), upper)

    T, z = kkt if m else p.F, np.concatenate([p.start, np.zeros(m)])
    step = 0.9 / _norm(p.M, A) if fixed else 1.0
    value = T(z)
    while np.abs(z - clip(z - value)).max() > tol:
        for _ in range(5):
            ahead = clip(z - step * value)
            there = T(ahead)
            if not fixed:
                move, change = ahead - z, there - value
                if step**2 * (change @ change) > 0.81 * (move @ move):
                    step = 0.8 * np.sqrt((move @ move) / (change @ change))
                    continue
            z = clip(z - step * there)
            value = T(z)
    return z[:n]


def _norm(M, A):
    """The norm of [[M, Aᵀ], [−A, 0]], from below."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=len(M)), rng.normal(size=len(A))
    for _ in range(10):
        size = np.sqrt(x @ x + y @ y)
        u, v = (M @ x + y @ A) / size, -(A @ x) / size
        x, y = u @ M - v @ A, A @ u
    return (x @ x + y @ y) ** 0.25


PEERS = {
    "DAQP": daqp_methods,
    "nashopt": nashopt_methods,
    "CVXPY": cvxpy_methods,
    "extragradient": extragradient_methods,
}
