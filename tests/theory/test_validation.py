import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from scipy.stats import binomtest

import theory
from games.models.charging import paper_arrays, paper_example
from tests.theory.programs import box, box_risk, uniform
from vilab.core.errors import ModelError

BOX = box(uniform(np.random.default_rng(0), 50), convex=True)


def test_fresh_draws_find_the_true_risk():
    certificate = theory.certify(BOX)
    measured = theory.validate(BOX, certificate, uniform, 200_001, seed=1)
    assert measured.cost.samples == 200_001
    assert measured.cost.lower < box_risk(certificate.equilibrium) < measured.cost.upper
    assert measured.cost.upper - measured.cost.lower < 0.01
    assert measured.equilibrium is None


def test_held_out_draws_give_the_exact_interval_whatever_the_batch():
    points, decision = uniform(np.random.default_rng(2), 1000), BOX.solve()
    count = int((points > decision.x).any(1).sum())
    for batch in (7, 1000, 5000):
        cost = theory.validate(BOX, decision, points, beta=0.05, batch=batch).cost
        assert cost.violations == count
        assert (cost.lower, cost.upper) == pytest.approx(binomtest(count, 1000).proportion_ci())


def test_memory_does_not_grow_with_the_samples():
    certificate = theory.certify(BOX)
    tracemalloc.start()
    theory.validate(BOX, certificate, uniform, 1e6, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6


def test_validation_refuses_what_it_cannot_measure():
    decision = BOX.solve()
    with pytest.raises(ModelError, match="asked for 100 scenarios and gave 5"):
        theory.validate(BOX, decision, lambda rng, count: uniform(rng, 5), 100)
    with pytest.raises(ModelError, match="all used"):
        theory.validate(BOX, decision, BOX.scenarios, 10)
    with pytest.raises(ModelError, match="holds no decision"):
        theory.validate(BOX, theory.certify_a_priori(box([[1]], convex=True, variables=1)), uniform)


def test_a_study_gives_the_same_numbers_whatever_the_workers():
    study = partial(theory.coverage, BOX, uniform, 9, fresh=500, seed=3)
    alone = study()
    assert len(set(alone.risks)) > 4
    assert not np.array_equal(alone.risks, study(seed=4).risks)
    spawn = multiprocessing.get_context("spawn")
    with ThreadPoolExecutor(3) as threads:
        assert np.array_equal(study(executor=threads).risks, alone.risks)
        draw = np.random.Generator.random
        assert theory.repeat(draw, 1000, executor=threads)[:600] == theory.repeat(draw, 600)
    with ProcessPoolExecutor(2, spawn) as processes:
        assert np.array_equal(study(executor=processes).risks, alone.risks)


@pytest.mark.parametrize(("convex", "discard"), [(True, 0), (True, 2), (False, 0), (False, 1)])
def test_coverage_against_the_true_risk(convex, discard):
    problem = box(BOX.scenarios, convex=convex)
    study = theory.coverage(problem, uniform, 300, beta=0.2, discard=discard, risk=box_risk)
    assert study.rate <= 0.2
    # The mean risk of a stable compression is at most E k / (M + 1), which a k too small breaks.
    assert study.risks.mean() < 1.1 * study.sizes.mean() / 51


def test_a_study_catches_a_false_premise():
    def drifting(rng, count):
        return uniform(rng, count) * (1 if count == 50 else 1.3)

    assert theory.coverage(BOX, drifting, 20, fresh=500).wrong == 20


@pytest.mark.parametrize("problem", [BOX, paper_example(4, 3, 50)])
def test_the_scenarios_that_were_learned_from_are_not_fresh(problem):
    if problem is BOX:
        own, new = BOX.scenarios, uniform(np.random.default_rng(5), 500)
        tables = [own, own[::-1], own[:45], np.vstack([new, own])]
        tables.append(lambda rng, count: uniform(np.random.default_rng(0), count))
    else:
        arrays = paper_arrays(4, 3, 50)
        tables = [(arrays["slopes"][::step], arrays["prices"][::step]) for step in (1, -1)]
    for decision in problem.solve(), theory.certify(problem, discard=1):
        for table in tables:
            with pytest.raises(ModelError, match="not fresh"):
                theory.validate(problem, decision, table)


def test_repeats_by_chance_and_the_unused_part_of_a_table_are_fresh():
    rng = np.random.default_rng(0)
    for faces in 2, 30, 300, 3000:
        problem = box(rng.integers(faces, size=(300, 1)), convex=True)
        fresh = rng.integers(faces, size=(300, 1))
        assert theory.validate(problem, problem.solve(), fresh).cost.samples == 300
    decision = BOX.subset(np.arange(5)).solve()
    assert theory.validate(BOX, decision, BOX.scenarios[5:]).cost.samples == 45


def test_confidence_is_said_in_percent():
    points = uniform(np.random.default_rng(2), 100)
    assert "confidence 5%," in repr(theory.certify(BOX, beta=0.95))
    assert "confidence 99.9999%," in repr(theory.tradeoff(BOX, rounds=1))
    assert "confidence 95%." in repr(theory.validate(BOX, BOX.solve(), points, beta=0.05))
