import json

import numpy as np
import pytest

from tests.verify.cases import assert_sound, banded, box, classics, headline, planted
from vilab.verify import check_monotone

HEADLINE, CLASSICS = headline(), classics()


@pytest.mark.parametrize("name", HEADLINE)
def test_headline_cases(name):
    F, X, status = HEADLINE[name]
    verdict = check_monotone(F, X)
    assert verdict.status == status
    assert verdict.proof
    assert_sound(F, X, verdict)


@pytest.mark.parametrize(
    ("name", "modulus"),
    [
        ("(x + 2y, y)", 0),
        ("x³ − x on [1, 2]", 2),
        ("∇(x² + y²)²", 0),
        ("x − 2Σx on the simplex", 1),
    ],
)
def test_a_simple_modulus_is_found_exactly(name, modulus):
    assert check_monotone(*HEADLINE[name][:2]).modulus == modulus


def test_fukushimas_modulus_is_that_of_its_linear_part():
    least = np.linalg.eigvalsh([[2, -0.5, 0.3], [-0.5, 1, -0.1], [0.3, -0.1, 2]])[0]
    assert least - 1e-6 < check_monotone(HEADLINE["Fukushima"][0]).modulus <= least


@pytest.mark.parametrize("name", CLASSICS)
def test_classic_problems(name):
    F, X, answer = CLASSICS[name]
    verdict = check_monotone(F, X)
    assert verdict.status == ("refuted" if answer == "no" else "proved")
    assert verdict.strict == (answer in ("strictly", "strongly"))
    assert answer != "strongly" or verdict.modulus > 0
    assert_sound(F, X, verdict)


def test_the_classic_answers_are_the_published_ones(outside_data):
    published = json.loads(outside_data("classic/problems.json").read_text())
    said = {p["name"]: p["monotone"].split()[0].strip(",;") for p in published}
    assert said == {name: answer for name, (_, _, answer) in CLASSICS.items()}


@pytest.mark.parametrize("seed", range(24))
def test_planted_answers(seed):
    F, X, monotone = planted(seed)
    verdict = check_monotone(F, X)
    assert verdict.status == ("proved" if monotone else "refuted")
    assert_sound(F, X, verdict)


def test_a_banded_map_in_200_variables():
    verdict = check_monotone(banded(lambda a, b, c: 2 * b - a - c + b**3))
    least = 2 - 2 * np.cos(np.pi / 201)
    assert 0.99 * least < verdict.modulus <= least


def test_a_banded_map_that_fails_only_slightly():
    F = banded(lambda a, b, c: 1.98 * b - a - c + b**3, 60)
    verdict = check_monotone(F, box(-1, 1, 60))
    assert verdict.status == "refuted"
    assert_sound(F, box(-1, 1, 60), verdict)
