"""Problems from the literature, with default settings."""

import json

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import vilab as vl

PROGRAMS = """HS21 HS35 HS118 HS268 ZECEVIC2 GENHS28 QAFIRO DUAL1 PRIMALC1 CVXQP1_S QADLITTL
QSHARE2B QSC205 QFORPLAN KSIP CVXQP3_M YAO AUG3DQP CONT-050""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", vl.problems.names())
@pytest.mark.parametrize("with_jacobian", [True, False])
def test_classic_problems_from_each_start(name, with_jacobian):
    problem = vl.problems.load(name)
    F = problem.F if with_jacobian else vl.Function(problem.F, problem.dim)
    for start in None, *problem.starts:
        x = vl.solve(vl.VI(F, problem.X), x0=start).x
        known = np.array(problem.solutions)
        if name.startswith("mathiesen"):  # prices count only up to a factor
            x[1:] *= known[0, 1] / x[1]
        assert np.abs(known - x).max(axis=1).min() < 1e-8, start


def test_complementarity_problems(outside_data):
    for name, case in json.loads(outside_data("lcp/problems.json").read_text()).items():
        M, q = np.array(case["M"]), np.array(case["q"])
        X = vl.Box(case.get("lb", np.zeros(len(q))), case.get("ub"))
        solution = vl.solve(vl.VI(vl.Affine(M, q), X), strict=False)
        assert solution.converged or case["monotone"] == "no", name
        if solution.converged:
            x = solution.x
            assert case["solvable"], name
            error = x - np.clip(x - (M @ x + q), X.lower, X.upper)
            assert (np.abs(error) <= 1e-10 * (np.abs(M) @ np.abs(x) + np.abs(q) + 1e-4)).all(), name


@pytest.mark.parametrize("name", PROGRAMS)
def test_quadratic_programs_reach_their_published_optima(outside_data, name):
    data = scipy.io.loadmat(outside_data(f"qp/{name}.mat"))
    optimum = json.loads(outside_data("qp/optima.json").read_text())[name]
    q, lower, upper = (data[key].ravel().astype(float) for key in "qlu")
    P, A, equal = data["P"], sp.csr_array(data["A"], dtype=float), lower == upper
    rows = sp.vstack([A[~equal], -A[~equal]]), np.r_[upper[~equal], -lower[~equal]]
    x = vl.solve(vl.VI(vl.Affine(P, q), vl.Polyhedron(*rows, A[equal], lower[equal]))).x
    value = x @ (P @ x) / 2 + q @ x + data["r"].item()
    assert abs(value - optimum) <= 1e-6 * max(1, abs(optimum))
    missed = np.maximum(lower - A @ x, A @ x - upper)
    assert (missed <= 1e-8 * (1 + abs(A) @ np.abs(x))).all()
