import numpy as np
import pytest
import scipy.sparse as sp
import sympy

import vilab as vl
from vilab import algorithms

a, b = sympy.symbols("a b")
AFFINE, BOX = vl.Affine([[2, 1], [-1, 2]], [-3, -1]), vl.Box(0, [1, None])
CUBIC = vl.Symbolic([a**3 + b, b - a], [a, b])
OPERATORS = [
    AFFINE,
    CUBIC,
    vl.Affine(sp.eye_array(3)),
    vl.Function(np.tanh, 2).declare(monotone=True, lipschitz=1),
    2 * AFFINE + CUBIC.regularized(1),
    AFFINE.pullback([[1, 2, 3], [0, 1, 0]]),
    AFFINE.aggregated(3),
    vl.Block(AFFINE, CUBIC),
    vl.WorstCase(AFFINE, vl.QuadraticCosts([[1, 0], [2, 1]], [[0, 1], [1, 1]])),
    vl.Resolvent(AFFINE, 2),
    vl.Yosida(CUBIC, 0.5),
    vl.Yosida(vl.VI(AFFINE, BOX), 0.5),
]
SETS = [
    BOX,
    vl.Reals(2),
    vl.Orthant(2),
    vl.Simplex(3, [1, 2]),
    vl.Budget(0, [[1, 1], [2, 2]], at_least=[1, 3]),
    vl.Ball([1, 2], 3),
    vl.Ellipsoid([0, 1], [[2, 1], [1, 3]]),
    vl.HalfSpace([1, 1], -1),
    vl.AffineSet([[1, 1, 0]], [1]),
    vl.Polyhedron([[1, 2], [3, -1]], [1, 1], lower=-2),
    vl.SecondOrderCone(3),
    vl.Sublevel(a**2 - b, [a, b]),
    vl.Product(BOX, vl.Simplex(2)),
    BOX & vl.Ball([0, 0], 1.2),
    vl.Projection(np.sort, 1),
]


@pytest.mark.parametrize("F", OPERATORS, ids=repr)
def test_every_operator_passes(F):
    assert "pure" in vl.check_operator(F)


@pytest.mark.parametrize("X", SETS, ids=repr)
def test_every_set_passes(X):
    assert "nearest" in vl.check_set(X)


class Doubles(vl.Operator):
    dim = 2

    def apply(self, x):
        x *= 2
        return x


@pytest.mark.parametrize(
    ("F", "fault"),
    [
        (Doubles(), "changed its argument"),
        (vl.Function(AFFINE, 2, lambda x: [[2, -1], [1, 2]]), "jacobian"),
        (vl.Function(np.sin, 2).declare(monotone=True), "modulus"),
        (AFFINE.declare(lipschitz=2), "lipschitz"),
        (vl.Function(lambda x: x * np.nan, 2), "finite"),
    ],
)
def test_a_faulty_operator_is_caught(F, fault):
    with pytest.raises(vl.ModelError, match=fault):
        vl.check_operator(F)


class Mislabelled(vl.Ball):
    def nearest(self, x):
        return x.clip(-1, 1)


@pytest.mark.parametrize(
    ("X", "fault"),
    [
        (vl.Projection(lambda x: x / max(1, np.abs(x).sum()), 3), "not nearest"),
        (vl.Projection(lambda x: np.where(x > 0, 1.0, -1.0), 2), "not convex"),
        (vl.Projection(lambda x: x / 2, 2), "idempotent"),
        (Mislabelled([0, 0], 1), "constraints"),
    ],
)
def test_a_faulty_set_is_caught(X, fault):
    with pytest.raises(vl.ModelError, match=fault):
        vl.check_set(X)


def test_a_faulty_algorithm_is_caught():
    @vl.algorithm(assumes="monotone")
    def overclaims(vi, x):
        while True:
            value = vi.F(x)
            x = vi.project(x - 0.5 * value)
            yield vl.Step(x, value)

    with pytest.raises(vl.ModelError, match=r"(?s)Step.value.*rotation"):
        vl.check_algorithm(overclaims())


def test_compare():
    methods = [None, algorithms.extragradient(), algorithms.popov(step=1e-9)]
    result = vl.compare(vl.problems.load("murty"), methods, max_iter=500)
    assert result.table.status.tolist() == ["converged", "converged", "iteration_limit"]
    assert len(result.histories["popov(step=1e-09)"]) == 500
    assert "extragradient" in repr(result)
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    drawn = result.plot(ax=axes).lines[1].get_ydata()
    assert (drawn == result.histories["extragradient"].natural).all()


@vl.algorithm
def descend(vi, x, *, step):
    while True:
        x = vi.project(x - step * vi.F(x))
        yield x


def test_a_refusal_is_a_row():
    problem = vl.problems.load("murty")
    result = vl.compare(problem, {"theirs": algorithms.mirror_prox(), "mine": None})
    assert result.table.status.to_dict() == {"theirs": "refused", "mine": "converged"}
    assert result.refusals["theirs"] in repr(result)
    assert vl.compare(problem, [algorithms.mirror_prox()]).table.status.tolist() == ["refused"]
    for wrong in {"x0": [1, 2]}, {"max_iter": -1}, {"methods": [algorithms.popov]}:
        with pytest.raises(vl.ModelError):
            vl.compare(problem, **{"methods": [algorithms.popov()]} | wrong)


def test_every_classic_problem_has_a_start():
    for problem in map(vl.problems.load, vl.problems.names()):
        assert np.isfinite(problem.F(problem.starts[0])).all()


def test_slips_in_writing_a_method_are_named():
    with pytest.raises(vl.ModelError, match="did you mean 'monotone'"):
        vl.algorithm(assumes="monotonic")(descend.__wrapped__)
    with pytest.raises(vl.ModelError, match=r"no setting 'stepsize'.*'step'"):
        descend(stepsize=0.1)
    with pytest.raises(vl.ModelError, match="`yield x`"):
        vl.solve(vl.VI(AFFINE, BOX), vl.algorithm(lambda vi, x: x - vi.F(x))())
    with pytest.raises(vl.ModelError, match="suits L = 1"):
        vl.check_algorithm(descend(step=1e-4), max_iter=50)
