"""The default method: planted solutions, multipliers, and its choice among methods."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import vilab as vl
from tests.benchmarks.problems import obstacle
from tests.core.planted import plant

KINDS = {
    "plain": {},
    "degenerate": {"degenerate": True},
    "singular": {"singular": True, "degenerate": True},
    "badly scaled": {"spread": 3},
    "nonlinear": {"bend": True},
    "all at once": {"bend": True, "spread": 2, "singular": True, "degenerate": True},
    "sparse": {"sparse": True, "most": 300, "singular": True, "degenerate": True, "spread": 1},
}


@pytest.mark.parametrize("kind", KINDS)
def test_planted_solutions_are_found(kind):
    for seed in range(10 if kind == "sparse" else 60):
        problem, x, unit, error = plant(seed, **KINDS[kind])
        solution = vl.solve(problem)
        assert error(solution) < 1e-7, seed
        if not KINDS[kind].get("singular"):
            assert_allclose(solution.x / unit, x / unit, atol=1e-7, err_msg=str(seed))


def test_multipliers_are_labelled_by_constraint():
    shared = vl.HalfSpace([0, 0, 1, 1, 0], 1).named("line")
    X = vl.Product(vl.Simplex(2), vl.Box(0, [5, 5, 1])) & shared
    found = vl.solve(vl.VI(vl.Affine(np.eye(5), [-4, 0, -3, -3, -7]), X)).multipliers
    expected = {"total": [3], "line": [2.5], "lower": [0, 3, 0, 0, 0], "upper": [0, 0, 0, 0, 6]}
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert_allclose(found[name], values, atol=1e-12)


def test_a_warm_start_saves_iterations():
    problem = plant(5, most=200)[0]
    first = vl.solve(problem)
    nearby = vl.VI(problem.F.regularized(1e-3), problem.X)
    assert vl.solve(nearby, x0=first).iterations <= 2 < vl.solve(nearby).iterations


def test_a_large_offset_along_a_normal_hides_nothing():
    F = vl.Affine(np.eye(3), 1e9 - np.array([0.5, 0.3, 0.2]))
    for x0 in None, [1, 0, 0], [0.4, 0.4, 0.2]:
        assert_allclose(vl.solve(vl.VI(F, vl.Simplex(3)), x0=x0).x, [0.5, 0.3, 0.2], atol=1e-6)


def test_an_obstacle_problem_with_convection():
    M, q, floor = obstacle(50, 0)
    u = vl.solve(vl.VI(vl.Affine(M, q), vl.Box(floor, None))).x
    assert np.abs(np.minimum(u - floor, M @ u + q)).max() < 1e-13


def test_a_matrix_too_large_to_factor_is_not_factored():
    rng, n = np.random.default_rng(0), 40_000
    K = sp.random_array((n, n), density=4 / n, rng=rng)
    M, q = sp.eye_array(n) + K - K.T, rng.normal(size=n)
    solution = vl.solve(vl.VI(vl.Affine(M, q), vl.Orthant(n)))
    assert solution.row_multipliers is None
    assert np.abs(np.minimum(solution.x, M @ solution.x + q)).max() < 1e-6


def test_a_large_callable_is_not_differenced():
    target = np.random.default_rng(0).normal(size=5000)
    solution = vl.solve(vl.VI(vl.Function(lambda x: np.sinh(x) - target, 5000), vl.Orthant(5000)))
    assert solution.evaluations.operator < 1000
    assert_allclose(solution.x, np.arcsinh(target).clip(0), atol=1e-7)


def test_each_failure_has_its_status_and_a_point():
    hard = plant(5, most=200)[0]
    nowhere = vl.VI(vl.Function(lambda x: x * np.nan, 2), vl.Orthant(2))
    for status, problem, options in [
        ("iteration_limit", hard, {"max_iter": 1}),
        ("time_limit", hard, {"time_limit": 0}),
        ("non_finite", nowhere, {}),
    ]:
        with pytest.raises(vl.SolveError, match=status.replace("_", " ")) as failure:
            vl.solve(problem, **options)
        assert failure.value.solution.status == status
        assert np.isfinite(failure.value.solution.x).all()


def test_solving_with_arrays_loads_no_heavy_library():
    script = (
        "import sys, games, theory; theory.certify(games.ev_charging(1, 0, 0, [[1, 2]], 5, [2]));"
        "heavy = 'sympy networkx pandas matplotlib tqdm distributed scipy.stats scipy.optimize';"
        "print(*[name for name in heavy.split() if name in sys.modules])"
    )
    assert not subprocess.check_output([sys.executable, "-c", script], text=True).strip()


def test_an_aggregated_callable_stays_structured():
    N, base = 5000, np.array([0.0, 0.2, 0.4])
    price = vl.Function(lambda total: np.expm1(total / N) + base, 3)
    F = price.aggregated(N).regularized(1 / N)
    solution = vl.solve(vl.VI(F, vl.Simplex(3, np.ones(N))))
    assert solution.evaluations.operator < 100
    assert np.ptp(F(solution.x)) < 1e-10
