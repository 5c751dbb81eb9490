"""The stopping test for points that come without multipliers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import vilab as vl
from vilab import algorithms

M, R = np.array([[2.0, 1], [-1, 2]]), np.array([[0.0, 1], [-1, 0]])
POINT = np.array([0.3, 0.7])
SETS = {
    "box": vl.Box(0, [1, 1]),
    "free": vl.Reals(2),
    "ball": vl.Ball([0, 0], 2),
    "polyhedron": vl.Polyhedron([[1, 1]], [3]),
    "projection": vl.Projection(lambda x: x.clip(0, 1), 2),
}


def passes(F, X, x, prox=None, tol=1e-8):
    solution = vl.solve(vl.VI(F, X, prox), x0=x, tol=tol, max_iter=0, strict=False)
    assert (solution.x == x).all()
    return solution.converged


@pytest.mark.parametrize("X", SETS.values(), ids=SETS)
@pytest.mark.parametrize("rows", [(1, 1), (1e-200, 1e-200), (1e30, 1e30), (1, 1e-12), (1e-20, 1)])
def test_the_units_of_the_rows_do_not_matter(X, rows):
    matrix = np.diag(rows)
    F = vl.Affine(matrix, -matrix @ POINT)
    assert passes(F, X, POINT)
    for error in 1e-6 * np.eye(2):
        assert not passes(F, X, POINT + error)


@pytest.mark.parametrize("tol", [1e-8, 1e-4])
def test_an_offset_along_the_normal_hides_nothing(tol):
    F = vl.Affine(np.eye(2), 1e10 - POINT)
    assert passes(F, vl.Simplex(2), POINT, tol=tol)
    assert not passes(F, vl.Simplex(2), POINT + np.array([1e-3, -1e-3]), tol=tol)
    costs = vl.Affine(np.zeros((2, 2)), [1e10, 1e10 + 1])
    assert passes(costs, vl.Simplex(2), [1, 0], tol=tol)
    assert not passes(costs, vl.Simplex(2), [0.999, 0.001], tol=tol)


@pytest.mark.parametrize("far", [1e9, 1e17, 1e100])
def test_a_huge_point_hides_nothing(far):
    assert not passes(vl.Affine(R, -1), vl.Orthant(2), [0, far])
    assert not passes(vl.Affine([[1, -1], [-1, 1]], -1), vl.Reals(2), [far, far])
    assert not passes(vl.Function(lambda x: np.arctan(x) - 2, 1), vl.Reals(1), [far])
    assert passes(vl.Affine([[1]], -far), vl.Reals(1), [far])


@pytest.mark.parametrize("x", [360, 700, 740, 800, 1e9])
def test_a_force_that_fades_never_passes(x):
    assert not passes(vl.Function(lambda v: -np.exp(-v), 1), vl.Orthant(1), [x])
    assert passes(vl.Function(lambda v: np.minimum(v - 1, 0) ** 3, 1), vl.Orthant(1), [x])


def test_a_narrow_set_far_away():
    F, X = vl.Affine([[1]], -1e9 - 0.5), vl.Box(1e9, [1e9 + 1])
    assert passes(F, X, [1e9 + 0.5])
    assert not passes(F, X, [1e9 + 0.4])


def test_each_factor_has_its_own_length():
    x = np.r_[1e9 * POINT, POINT]
    F, X = vl.Affine(np.eye(4), -x), vl.Product(vl.Ball([0, 0], 1e10), vl.Simplex(2))
    assert passes(F, X, x + np.array([0.1, 0, 0, 0]))
    assert not passes(F, X, x + np.array([0, 0, 1e-6, -1e-6]))


def test_the_origin_passes_only_if_it_solves():
    for X in SETS.values():
        assert passes(vl.Affine(M), X, [0, 0])
        assert not passes(vl.Affine(M, -1e-14), X, [0, 0])


def test_a_point_outside_the_set_fails():
    assert not passes(vl.Affine(np.eye(2), -2), SETS["box"], [2, 2])
    assert not passes(vl.Affine(np.zeros((2, 2))), vl.Simplex(2), [0.5, 0.501])


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_the_convex_term_counts(unit):
    F, term = unit * vl.Affine(np.eye(2), [-3, -0.5]), vl.L1(unit)
    for X in vl.Reals(2), vl.Ball([0, 0], 9):
        assert passes(F, X, [2, 0], term)
        assert not passes(F, X, [3, 0.5], term)
        assert not passes(F, X, [2, 1e-6], term)


@pytest.mark.parametrize("solution", [[0, 0], [0, 1], [1, 2]])
@pytest.mark.parametrize("X", [vl.Reals(2), vl.Product(vl.Reals(1), vl.Ball([0], 5))])
def test_a_slow_method_passes_a_loose_test(solution, X):
    problem = vl.VI(vl.Affine(M, -M @ solution), X)
    found = vl.solve(problem, algorithms.extra_anchored_gradient(), x0=[1, 1], tol=1e-2)
    assert found.iterations < 2000
    assert_allclose(found.x, solution, atol=0.05)


@pytest.mark.parametrize(
    "X", [vl.Orthant(3), vl.Projection(lambda x: np.maximum(x, 0), 3)], ids=["box", "projection"]
)
@pytest.mark.parametrize("far", [1e12, 1e15, 1e20])
def test_a_point_far_along_a_ray_is_no_solution(X, far):
    """The KKT system of an unbounded program: the force along the ray is small, but never spent."""
    F = vl.Affine([[0, -3, 0], [3, 0, 0], [0, 0, 0]], [-1e-4, 2e4, 1])
    assert not passes(F, X, np.array([far, 0, 0]))
    assert passes(F + vl.Affine(np.diag([1e-4 / far, 0, 0])), X, np.array([far, 0, 0]))


ORTHANTS = {"box": vl.Orthant(4), "projection": vl.Projection(lambda x: np.maximum(x, 0), 4)}


def program(rows, limits, costs, X):
    """The KKT conditions of min costs·x with rows x ≤ limits and x ≥ 0."""
    A, zero = np.array(rows, dtype=float), np.zeros((2, 2))
    return vl.Affine(np.block([[zero, A.T], [-A, zero]]), np.r_[costs, limits]), X


@pytest.mark.parametrize("X", ORTHANTS.values(), ids=ORTHANTS)
@pytest.mark.parametrize("small", [1e-4, 1e-5])
def test_a_block_of_small_variables_counts(X, small):
    parts = program(np.eye(2), [small, 2 * small], [-1e4, -2e4], X)
    assert passes(*parts, [small, 2 * small, 1e4, 2e4])
    for wrong in [0, 2], [1.01, 2], [1, 1.9]:
        assert not passes(*parts, [*(small * np.array(wrong)), 1e4, 2e4])


@pytest.mark.parametrize("X", ORTHANTS.values(), ids=ORTHANTS)
def test_an_infeasible_program_in_small_units_is_not_solved(X):
    problem = vl.VI(*program([[1, 1], [-1, -1]], [1e-5, -2e-5], [-1e4, -2e4], X))
    assert not passes(problem.F, X, [0, 1.5e-5, 3e4, 1e4])
    assert not vl.solve(problem, algorithms.first_order(), max_iter=500, strict=False).converged


@pytest.mark.parametrize(
    "X", [vl.Reals(3), vl.Orthant(3), vl.Simplex(3), vl.Projection(vl.Simplex(3).project, 3)]
)
@pytest.mark.parametrize("tol", [1e-2, 1e-3])
def test_entries_that_vanish_slowly_do_not_hold_up_a_loose_test(X, tol):
    problem = vl.VI(vl.Affine(np.eye(3), [-0.6, -0.4, 0]), X)
    found = vl.solve(problem, algorithms.extra_anchored_gradient(), x0=[0.2, 0.2, 0.6], tol=tol)
    assert found.iterations < 20 / tol
    assert_allclose(found.x, [0.6, 0.4, 0], atol=5 * tol)


@pytest.mark.parametrize("X", [vl.Reals(2), vl.Box(0, [2e6, 2e6])], ids=repr)
def test_a_steep_wall_does_not_inflate_the_force(X):
    F = vl.Function(lambda x: np.sinh(x[0] - x[1]) * np.array([1, -1]), 2)
    assert passes(F, X, [1e6, 1e6])
    assert not passes(F, X, [1e6 + 5, 1e6])
