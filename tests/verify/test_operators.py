"""Composed operators, callables, declarations, arguments and the budget."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
import sympy as sp

import vilab as vl
from tests.verify.cases import banded, box, cournot, gradient, one, x, y, z
from vilab.verify import check_monotone


def violation(F, witness):
    u, v = (np.array(point, dtype=float) for point in witness)
    return (F(u) - F(v)) @ (u - v)


def test_one_term_makes_up_for_another():
    by_moduli = one(sp.sin(x)).regularized(1.5)
    by_formula = vl.Affine([[1, 0], [0, -1]]) + vl.Symbolic([-x / 2, 2 * y], [x, y])
    assert check_monotone(by_moduli).modulus == check_monotone(by_formula).modulus == 0.5


def test_the_part_that_loses_the_property_is_named():
    F = vl.Affine(np.eye(2)) + vl.Block(one(x**3), one(-(x**3)))
    verdict = check_monotone(F)
    assert violation(F, verdict.witness) < 0
    assert "block 1 of term 1, Symbolic(dim=1), is not monotone" in repr(verdict)


def test_pullbacks_and_negative_multiples():
    assert check_monotone(-2 * one(-(x**3))).strict
    assert check_monotone(one(x**2).pullback([[1, -1]]), vl.Polyhedron([[-1, 1]], [0]))
    assert not check_monotone(one(x**2).pullback([[1, -1]]), vl.Orthant(2))


@pytest.mark.parametrize("n", [5, 120])
def test_a_float_matrix_is_judged_along_the_hull(n):
    F, G = vl.Affine(np.eye(n) - 2), vl.Affine(np.diag([-9.0] + [1] * (n - 1)))
    assert check_monotone(F, vl.Simplex(n)).modulus == pytest.approx(1)
    assert violation(F, check_monotone(F).witness) < 0
    witness = check_monotone(G, vl.Simplex(n)).witness
    assert violation(G, witness) < 0
    assert all(vl.Simplex(n).contains(np.array(point, dtype=float)) for point in witness)


def test_a_large_sparse_map_is_refuted_along_the_hull():
    F = banded(lambda a, b, c: b**3 - b + a, 50)
    assert violation(F, check_monotone(F, vl.Simplex(50), work=400_000).witness) < 0


def test_a_large_sparse_matrix_is_refuted_on_a_part():
    F = vl.Affine(scipy.sparse.diags([-1, 1.9, -1], [-1, 0, 1], shape=(1600, 1600)))
    assert violation(F, check_monotone(F).witness) < 0


def test_a_worst_case_with_a_concave_scenario():
    X = vl.Product(box(-1, 1), vl.Simplex(2))
    T = vl.WorstCase(vl.Affine([[1]]), vl.QuadraticCosts([[1], [-3]], [[0], [1]]))
    assert violation(T, check_monotone(T, X).witness) < 0


def test_sampling_only_refutes():
    assert check_monotone(vl.Function(lambda v: v**3, 2)).status == "unknown"
    F = vl.Function(lambda v: v**3 - v, 2)
    assert violation(F, check_monotone(F, box(0, 1, 2)).witness) < 0


@pytest.mark.parametrize(
    "f",
    [lambda v: (v + 1e8) - 1e8 - v, lambda v: np.float32([[0, 1.1], [-1.1, 0]]) @ np.float32(v)],
)
def test_a_callables_rounding_refutes_nothing(f):
    assert check_monotone(vl.Function(f, 2), box(0, 1, 2)).status == "unknown"


def test_a_declaration_is_shown_as_one():
    verdict = check_monotone(vl.Function(np.exp, 2).declare(monotone=True) + vl.Affine(np.eye(2)))
    assert (verdict.status, verdict.declared) == ("proved", True)
    assert verdict.modulus == pytest.approx(1)
    assert repr(verdict).startswith("monotone: declared")
    assert not check_monotone(one(x**3).declare(monotone=True)).declared
    assert check_monotone(one(-x).declare(monotone=True)).status == "refuted"


def test_unknown_is_neither_true_nor_false():
    with pytest.raises(ValueError, match="unknown"):
        bool(check_monotone(vl.Function(np.exp, 1)))


def test_a_set_that_has_only_a_projection():
    line = vl.Projection(lambda v: np.full(2, v.mean()), 2)
    assert check_monotone(vl.Symbolic([3 * x, -y], [x, y]), line, work=50_000).status == "unknown"
    half = vl.Projection(lambda v: np.maximum(v, 0), 1)
    assert check_monotone(one(-x), half).status == "refuted"


def test_curved_sets_are_used():
    F = vl.Symbolic([x - x**3 / 3 - x * y**2, y], [x, y])
    assert check_monotone(F, vl.Sublevel(x**2 + y**2 - sp.Rational(1, 2), [x, y]))
    assert not check_monotone(F, vl.Ball([0, 0], 1.1))


def test_sums_of_squares():
    cost = sp.expand((x + y + z) ** 4 + (x - 2 * y) ** 4 + (y + 3 * z) ** 4 + (x - z) ** 4)
    assert "squares, checked in rationals" in repr(check_monotone(gradient(cost, [x, y, z])))


@pytest.mark.parametrize("entry", [sp.exp(x) - x**2 / 2, x * sp.exp(-(x**2)) + x / 2])
def test_exponentials_on_the_whole_line(entry):
    assert check_monotone(one(entry))
    assert not check_monotone(one(entry - 1.01 * x))


def test_branch_and_bound():
    F = one(x * sp.exp(-x) + x / 7 + sp.sin(x) * sp.cos(x) / 999)
    assert "boxes" in repr(check_monotone(F, box(0, 4)))
    assert not check_monotone(one(x * sp.exp(-x) + x / 8), box(0, 4))


@pytest.mark.parametrize("work", [0, 30, 300, 1000])
def test_a_spent_budget_ends_in_unknown(work):
    assert check_monotone(cournot(), box(1, 100, 5), work=work).status == "unknown"


def test_a_formula_too_large_to_multiply_out_is_given_up():
    v = sp.symbols("x:40")
    F = vl.Symbolic([sp.prod(t + 1 for t in v)] * 40, v)
    assert "budget" in repr(check_monotone(F, work=50_000))


def test_the_same_question_gets_the_same_answer():
    first, second = (check_monotone(cournot(), box(1, 100, 5), work=60_000) for _ in "ab")
    assert repr(first) == repr(second)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.eye(2),), "must be an operator"),
        ((one(x), vl.Reals(2)), "has 2"),
        ((one(x), [0, 1]), "a set"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(vl.ModelError, match=message):
        check_monotone(*arguments)


def test_a_game_of_arrays_is_checked_without_sympy():
    script = (
        "import sys; from games.models.charging import paper_example as game;"
        "assert game(1000).check_assumptions(); assert not {'sympy', 'networkx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
