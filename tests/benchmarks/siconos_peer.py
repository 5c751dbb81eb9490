"""Siconos on one class of problems. The system's Python runs this, and it prints JSON."""

import json
import sys
from functools import partial

import numpy as np
import siconos.numerics as sn

from tests.benchmarks.problems import CLASSES, Problem
from tests.benchmarks.timing import TARGET, best, seeds

FAR = 1e6  # the box solver wants finite bounds


def options(solver):
    chosen = sn.SolverOptions(getattr(sn, f"SICONOS_{solver}"))
    chosen.dparam[sn.SICONOS_DPARAM_TOL] = TARGET / 10
    chosen.iparam[sn.SICONOS_IPARAM_MAX_ITER] = 10_000 if "LEMKE" in solver else 200
    return chosen


def kkt(p, A, b):
    """The matrix and offset of (x, y) ↦ (F(x) + Aᵀy, b − Ax)."""
    if not len(b):
        return p.M, p.q
    return np.block([[p.M, A.T], [-A, np.zeros((len(b), len(b)))]]), np.concatenate([p.q, b])


def callbacks(p, K, r):
    """F and its Jacobian as Siconos calls them: of Kz + r, or p's own if it is nonlinear."""
    by_columns = None if K is None else np.asfortranarray(K)

    def value(n, z, out):
        out[:] = p.F(z) if K is None else K @ z + r

    def jacobian(n, z, out):
        out[:] = p.jacobian(z) if K is None else by_columns

    return value, jacobian


def box(p):
    """The KKT system of the rows, as a VI on a box."""
    m = len(p.b)
    value, jacobian = callbacks(p, *kkt(p, p.A, p.b))
    z = np.concatenate([p.start, np.zeros(m)])
    vi = sn.VI(len(z), value)
    vi.set_compute_nabla_F(jacobian)
    lower = np.concatenate([p.lower, np.maximum(p.floor, -FAR)])
    upper = np.concatenate([np.minimum(p.upper, FAR), np.full(m, FAR)])
    vi.set_box_constraints(lower, upper)
    sn.variationalInequality_box_newton_QiLSA(vi, z, np.zeros(len(z)), options("VI_BOX_QI"))
    return z[: len(z) - m]


def complementarity(p, A, b):
    """The KKT system in x − lower ≥ 0, with the upper bounds as further rows."""
    n = len(p.lower)
    K, r = kkt(p, np.vstack([A, np.eye(n)]), np.concatenate([b, p.upper]))
    return K, r + K[:, :n] @ p.lower


def lcp(solver, p):
    """An equality is two inequalities."""
    e = p.equalities
    K, r = complementarity(p, np.vstack([p.A, -p.A[:e]]), np.concatenate([p.b, -p.b[:e]]))
    z = np.zeros(len(r))
    sn.linearComplementarity_driver(sn.LCP(K, r), z, np.zeros(len(r)), options(solver))
    return z[: len(p.lower)] + p.lower


def mcp(solver, p):
    """The equalities' multipliers are free, and come first."""
    n, e = len(p.lower), p.equalities
    K, r, z = None, None, p.start
    if p.M is not None:
        K, r = complementarity(p, p.A, p.b)
        order = np.r_[n : n + e, :n, n + e : len(r)]
        if e:
            K, r = K[np.ix_(order, order)], r[order]
        z = np.zeros(len(r))
    value, jacobian = callbacks(p, K, r)
    sn.mcp_driver(sn.MCP(e, len(z) - e, value, jacobian), z, np.zeros(len(z)), options(solver))
    return z[e : e + n] + p.lower


def methods(p):
    newton = "NEWTON_MIN_FBLSA", "NEWTON_FB_FBLSA"
    found = {"VI_BOX_QI": box}
    if p.M is not None:
        for name in ("LEMKE", *newton):
            found[f"LCP_{name}"] = partial(lcp, f"LCP_{name}")
    return found | {f"MCP_{name}": partial(mcp, f"MCP_{name}") for name in newton}


if __name__ == "__main__":
    problems = [CLASSES[sys.argv[1]](seed) for seed in seeds()]
    print(json.dumps(best(methods(problems[0]), problems, Problem.error, float(sys.argv[2]))))
