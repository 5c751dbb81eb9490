import json
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import linprog

import theory
from tests.theory.programs import (
    MONOTONE,
    PROVED,
    REGULAR,
    Floor,
    box,
    corner,
    floor_draws,
    floor_risk,
    outside,
    uniform,
)
from vilab.core.errors import ModelError
from vilab.core.verdict import Verdict

RULES = ("inspection", "ties", "greedy", "pick_to_learn")


def highest(points):
    return sorted(set(points.argmax(0).tolist()))


@pytest.mark.parametrize("rule", [None, "inspection", "ties", "greedy"])
@pytest.mark.parametrize("seed", range(5))
def test_k_is_exact_for_a_box(rule, seed):
    points = uniform(np.random.default_rng(seed), 200, dimension=6)
    certificate = theory.certify(box(points, convex=True), 0.01, rule)
    assert certificate.compression == highest(points)
    assert certificate.epsilon == theory.risk_bound(len(highest(points)), 200, 0.01)
    assert (certificate.equilibrium.x == points.max(0)).all()


@pytest.mark.parametrize("unit", [1e-12, 1e-3, 1e12])
def test_units_do_not_change_the_set(unit):
    points = uniform(np.random.default_rng(0), 200)
    assert theory.certify(box(unit * points, convex=True)).compression == highest(points)
    assert theory.certify(box(unit * points)).compression == sorted({0, *highest(points)})


def test_copies_count_once_by_inspection_and_each_as_a_tie():
    points = np.tile(uniform(np.random.default_rng(1), 40), (5, 1))
    problem = box(points, convex=True)
    for rule in ("inspection", "greedy"):
        certificate = theory.certify(problem, rule=rule)
        assert sorted(np.remainder(certificate.compression, 40)) == highest(points)
        assert certificate.samples == 200
    assert theory.certify(problem, rule="ties").size == 5 * len(highest(points))
    assert theory.support(problem) == theory.Support([], degenerate=True)


def test_support_of_distinct_points():
    points = uniform(np.random.default_rng(1), 40)
    for convex in (True, False):
        assert theory.support(box(points, convex=convex)) == theory.Support(highest(points), False)
    assert theory.support(box(points[:1])) == theory.Support([0], False)


@pytest.mark.parametrize("rule", RULES)
def test_one_scenario_certifies_nothing(rule):
    certificate = theory.certify(box([[1.0, 2.0]], convex=True), rule=rule)
    assert (certificate.epsilon, certificate.compression) == (1, [0])


@pytest.mark.parametrize("rule", RULES)
def test_k_is_at_least_one_when_no_constraint_binds(rule):
    def solve(points):
        return np.maximum(corner(points), 2)

    problem = theory.ScenarioProgram(
        uniform(np.random.default_rng(0), 30), solve, outside, convex=True
    )
    assert theory.certify(problem, rule=rule).size == 1
    assert theory.certify(problem, discard=10**9).size == 1


def test_a_linear_program_is_decided_by_its_active_rows():
    rng = np.random.default_rng(2)
    rows = rng.normal(size=(300, 4))

    def solve(rows):
        return linprog(-np.ones(4), rows, np.ones(len(rows)), bounds=(-10, 10))

    problem = theory.ScenarioProgram(
        rows, lambda rows: solve(rows).x, lambda x, rows: rows @ x - 1, convex=True
    )
    certificate = theory.certify(problem)
    assert certificate.compression == np.flatnonzero(solve(rows).ineqlin.marginals).tolist()
    assert (certificate.size, certificate.solves) == (4, 2)


def test_pick_to_learn_certifies_its_own_decision():
    def solve(points):
        """Not convex, and not even stable: every scenario moves the centre."""
        return [points.mean(), np.abs(points - points.mean()).max()]

    points = np.random.default_rng(3).normal(size=400)
    problem = theory.ScenarioProgram(points, solve, lambda x, points: abs(points - x[0]) - x[1])
    certificate = theory.certify(problem)
    assert (certificate.rule, certificate.bound) == ("pick_to_learn", "compression")
    assert certificate.size == certificate.solves < 10
    assert certificate.equilibrium.x.tolist() == solve(points[certificate.compression])
    assert problem.scenario_costs(certificate.equilibrium).max() <= 0
    few = problem.subset(np.arange(20))
    assert theory.certify(few, rule="greedy").epsilon == 1


@pytest.mark.parametrize(("known", "rule"), [(REGULAR, "inspection"), (MONOTONE, "ties")])
def test_one_positive_weight_is_not_taken_for_the_set(known, rule):
    problem = Floor(floor_draws(np.random.default_rng(0), 500), known)
    certificate = theory.certify(problem)
    assert np.count_nonzero(certificate.equilibrium.weights) == 1
    assert certificate.rule == rule
    assert certificate.size == 1 + np.count_nonzero(certificate.equilibrium.x)
    assert theory.risk_bound(1, 500, 1e-6) < floor_risk(certificate.equilibrium)
    assert floor_risk(certificate.equilibrium) < certificate.epsilon


UNKNOWN = theory.Premises()
VALID = {
    (REGULAR, "inspection"): "compression",
    (REGULAR, "ties"): "compression",
    (REGULAR, "greedy"): "compression",
    (MONOTONE, "ties"): "compression",
    (MONOTONE, "greedy"): "general",
    (UNKNOWN, "greedy"): "general",
}


@pytest.mark.parametrize(
    ("known", "rule", "discard"), list(product([REGULAR, MONOTONE, UNKNOWN], RULES, [0, 1]))
)
def test_no_options_give_an_invalid_certificate(known, rule, discard):
    problem = Floor(floor_draws(np.random.default_rng(4), 60, size=3), known, size=3)
    bound = "compression" if rule == "pick_to_learn" else VALID.get((known, rule))
    if bound is None or (discard and known is UNKNOWN and rule == "greedy"):
        with pytest.raises(ModelError, match="valid only for a"):
            theory.certify(problem, 0.01, rule, discard)
        return
    certificate = theory.certify(problem, 0.01, rule, discard)
    assert certificate.epsilon == theory.risk_bound(certificate.size, 60, 0.01, bound)
    # The set is a compression: on it alone, the same procedure makes the same decision.
    again = theory.certify(problem.subset(certificate.compression), 0.01, rule, discard)
    np.testing.assert_allclose(again.equilibrium.x, certificate.equilibrium.x)
    assert again.cap == certificate.cap


def test_discarding_peels_off_the_largest():
    heights = np.random.default_rng(5).normal(size=(300, 1))
    order = np.argsort(-heights[:, 0]).tolist()
    problem = box(heights, convex=True)
    certificate = theory.certify(problem, 1e-3, discard=7)
    assert certificate.discarded == sorted(order[:7])
    assert certificate.compression == sorted(order[:8])
    assert certificate.solved_on.tolist() == sorted(order[7:])
    assert certificate.equilibrium.x == heights[order[7]]
    assert certificate.epsilon == theory.risk_bound(8, 300, 1e-3)


def test_discarding_removes_all_copies_and_can_run_out():
    problem = box(np.repeat([[3.0], [2.0], [1.0]], [4, 6, 90], axis=0), convex=True)
    assert theory.certify(problem, rule="ties", discard=1).size == 10
    assert theory.certify(problem, discard=1).discarded == [0, 1, 2, 3]
    assert theory.certify(problem, discard=3).epsilon == 1
    assert len(theory.tradeoff(problem, rounds=9).certificates) == 3


def test_the_curve_splits_beta_among_its_points():
    problem = Floor(floor_draws(np.random.default_rng(6), 400, size=2), REGULAR, size=2)
    curve = theory.tradeoff(problem, 0.01, rounds=4)
    for rounds, point in enumerate(curve.certificates):
        alone = theory.certify(problem, 0.002, discard=rounds)
        assert (point.compression, point.epsilon) == (alone.compression, alone.epsilon)
    assert curve.caps == sorted(curve.caps, reverse=True)
    assert curve.cheapest(curve.epsilons[2]) is curve.certificates[2]
    assert curve.cheapest(1e-4) is None
    assert theory.tradeoff(problem, 0.01, 4, until=curve.epsilons[1]).epsilons == curve.epsilons[:3]
    assert len(str(curve).splitlines()) == 7


def test_the_certificate_says_what_it_rests_on():
    draws = floor_draws(np.random.default_rng(7), 100, size=2)
    declared = replace(REGULAR, regular=Verdict("proved", declared=True))
    for known, status in ((REGULAR, "proved"), (declared, "declared")):
        certificate = theory.certify(Floor(draws, known, size=2), 1e-3)
        record = json.loads(certificate.to_json())
        assert record["assumptions"][0]["status"] == status
        assert "regular" in record["assumptions"][0]["claim"]
        assert (record["scenarios"], record["cap"]) == (100, certificate.equilibrium.worst_cost)
        assert (record["rule"], record["bound"]) == ("inspection", "compression")
        assert "stops being an equilibrium" in str(certificate)
        assert f"convex potential ({status})" in str(certificate)
    assert "equilibrium" not in str(theory.certify(box(draws)))


def test_a_priori_counts_of_the_papers_example():
    known = replace(REGULAR, players=20, variables=480, aggregate=24)
    problem = Floor(np.zeros((500, 2)), known)

    def percent(**options):
        return round(100 * theory.certify_a_priori(problem, **options).epsilon, 1)

    assert percent(count="players", bound="general") == 100
    assert percent(count="variables", bound="general") == 99.4
    assert percent() == 12.3
    with pytest.raises(ModelError, match="needs a convex potential"):
        percent(bound="a_priori")
    problem.known = replace(known, convex_potential=PROVED)
    assert theory.certify_a_priori(problem).epsilon == theory.a_priori_bound(25, 500, 1e-6)
    assert json.loads(theory.certify_a_priori(problem).to_json())["size"] == 25
    problem.known = replace(known, aggregate=None)
    assert theory.certify_a_priori(problem).size == 481
    with pytest.raises(ModelError, match="its aggregate"):
        percent(count="aggregate")
    problem.known = replace(known, regular=Verdict("unknown"))
    with pytest.raises(ModelError, match="needs a regular problem"):
        percent()


def test_a_solver_that_overshoots_does_not_make_copies_violate():
    heights = np.tile([[1.0], [2.0]], (50, 1))
    problem = theory.ScenarioProgram(heights, lambda h: h.max() - 1e-8, outside, convex=True)
    certificate = theory.certify(problem)
    assert certificate.size == 1
    assert theory.validate(problem, certificate, heights[:30]).cost.violations == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: theory.certify(box(p), beta=0), "beta is 0"),
        (lambda p: theory.certify(box(p), rule="best"), "rule is 'best'"),
        (lambda p: theory.certify(box(p), discard=-1), "discard is -1"),
        (lambda p: theory.certify(box(p), discard=0.1), "whole number"),
        (lambda p: theory.certify(SimpleNamespace(solve=None)), "lacks samples, subset"),
        (lambda p: box(p[:0]), "a row for each draw"),
        (lambda p: box(p).with_scenarios(p[:, :2]), "a new scenario has shape"),
        (lambda p: theory.certify(theory.ScenarioProgram(p, lambda p: None, outside)), "solve"),
        (lambda p: theory.certify(theory.ScenarioProgram(p, np.min, outside)), "scenario 0 costs"),
        (lambda p: theory.certify(theory.ScenarioProgram(p, corner, np.subtract)), "has shape"),
        (lambda p: theory.certify(theory.ScenarioProgram(p, corner, lambda x, p: 0)), "has shape"),
        (
            lambda p: theory.certify(
                theory.ScenarioProgram(p, corner, lambda x, p: p[:, 0] * np.nan)
            ),
            r"scenario_costs\[0\] is nan",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ModelError, match=message):
        call(uniform(np.random.default_rng(0), 10))
