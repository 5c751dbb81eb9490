import csv
import math

import mpmath
import numpy as np
import pytest

import theory
from vilab.core.errors import ModelError

KINDS = ("compression", "general", "wait_and_judge")

BOUNDS = {
    **{kind: lambda k, m, b, kind=kind: (0, theory.risk_bound(k, m, b, kind)) for kind in KINDS},
    "two_sided": theory.risk_interval,
    "a_priori": lambda k, m, b: (0, theory.a_priori_bound(k, m, b)),
    "discarding_d2": lambda k, m, b: (0, theory.a_priori_bound(2, m, b, k)),
    "discarding_d25": lambda k, m, b: (0, theory.a_priori_bound(25, m, b, k)),
    "clopper_pearson_one_sided": lambda k, m, b: theory.clopper_pearson(k, m, b, sides=1),
    "clopper_pearson_two_sided": theory.clopper_pearson,
}


@pytest.mark.parametrize(
    ("name", "samples", "k", "lower", "upper"),
    [
        ("a_priori", 500, 25, 0, 0.129109694129276),
        ("a_priori", 100000, 1, 0, 0.000207211187165321),
        ("general", 2000, 25, 0, 0.0779078648706997),
        ("compression", 10, 0, 0, 0.898928788584293),
        ("compression", 2000, 400, 0, 0.265258495094449),
        ("wait_and_judge", 500, 6, 0, 0.0771985339870183),
        ("two_sided", 500, 9, 0, 0.0907044087203132),
        ("two_sided", 50, 49, 0.553976078661527, 0.9999999999998),
        ("discarding_d2", 2000, 1000, 0, 0.578893313812684),
        ("discarding_d25", 500, 100, 0, 0.518938029169451),
        ("clopper_pearson_one_sided", 500, 7, 0, 0.0733614640847053),
        ("clopper_pearson_two_sided", 100000, 4, 1.04884822667226e-7, 0.000322570480156594),
    ],
)
def test_values_computed_at_80_digits(name, samples, k, lower, upper):
    assert BOUNDS[name](k, samples, 1e-9) == pytest.approx((lower, upper), rel=1e-12, abs=0)


def test_the_whole_table_of_risks(outside_data):
    with outside_data("bounds/risk.csv").open() as file:
        for row in csv.DictReader(file):
            found = BOUNDS[row["bound"]](int(row["k"]), int(row["M"]), float(row["beta"]))
            wanted = float(row["lower"]), float(row["upper"])
            assert found == pytest.approx(wanted, rel=1e-9, abs=0), row


def test_the_whole_table_of_sample_sizes(outside_data):
    table = np.loadtxt(outside_data("bounds/sample_sizes.csv"), delimiter=",", skiprows=1)
    assert [theory.samples_needed(*row[:3]) for row in table] == table[:, 3].tolist()


def test_the_papers_table():
    def percents(kind):
        return (100 * theory.risk_bound([4, 6, 7, 9], 500, 1e-6, kind)).round(2).tolist()

    assert percents("general") == [8.06, 9.76, 10.55, 12.06]
    assert percents("wait_and_judge") == [5.30, 6.11, 6.49, 7.22]


def mass(k, n, risk):
    return mpmath.binomial(n, k) * risk**k * (1 - risk) ** (n - k)


def below(k, n, risk):
    """P{Bin(n, risk) <= k}, term by term from k down."""
    term = total = mass(k, n, risk)
    for j in range(k, 0, -1):
        term *= j * (1 - risk) / ((n - j + 1) * risk)
        total += term
        if term < total * mpmath.mpf(10) ** -45:
            break
    return total


def changes_sign(equation, root):
    with mpmath.workdps(50):
        left, right = (equation(mpmath.mpf(root) * (1 + side * 1e-10)) for side in (-1, 1))
    return left * right < 0


@pytest.mark.parametrize("samples", [10**4, 10**9])
@pytest.mark.parametrize("k", [1, 40, 999])
@pytest.mark.parametrize("beta", [1e-15, 0.3])
def test_each_bound_solves_its_equation_at_the_extremes(samples, k, beta):
    def above(n, risk):
        return 1 - below(k, n, risk)

    def lead(risk):
        return risk * mass(k, samples, risk) / beta

    def two_sided(risk):
        far = above(4 * samples + 1, risk) - above(samples + 1, risk)
        return lead(risk) - above(samples, risk) / (2 * samples) - far / (6 * samples)

    equations = {
        "compression": lambda e: lead(e) - above(samples, e) / samples,
        "wait_and_judge": lambda e: lead(e) - above(samples + 1, e) / (samples + 1),
        "general": lambda e: samples * mass(k, samples, e) / e**k - beta,
        "two_sided": two_sided,
        "a_priori": lambda e: below(k - 1, samples, e) - beta,
        "discarding_d25": lambda e: math.comb(k + 24, k) * below(k + 24, samples, e) - beta,
        "clopper_pearson_two_sided": lambda e: below(k, samples, e) - beta / 2,
    }
    for name, equation in equations.items():
        assert changes_sign(equation, BOUNDS[name](k, samples, beta)[1]), name
    lower, _ = theory.risk_interval(k, samples, beta)
    assert changes_sign(two_sided, lower) if k > 1 else lower == 0
    lower, _ = theory.clopper_pearson(k, samples, beta)
    assert changes_sign(lambda e: 1 - below(k - 1, samples, e) - beta / 2, lower)


@pytest.mark.parametrize("samples", [5000, 10**9])
def test_discarding_where_the_tail_underflows(samples):
    risk = theory.a_priori_bound(500, samples, 1e-15, discarded=1000)
    assert changes_sign(lambda e: math.comb(1499, 1000) * below(1499, samples, e) - 1e-15, risk)


@pytest.mark.parametrize("samples", [1, 2, 3, 30, 700, 10**9])
@pytest.mark.parametrize("beta", [1e-300, 1e-15, 0.05, 0.999])
def test_bounds_are_ordered_and_grow_with_k(samples, beta):
    ends = np.minimum(np.arange(60), samples)
    k = np.unique([*ends, *(samples - ends), *np.linspace(0, samples, 60).astype(int)])
    compression, general, judged = (theory.risk_bound(k, samples, beta, kind) for kind in KINDS)
    lower, upper = theory.risk_interval(k, samples, beta)
    least, most = theory.clopper_pearson(k, samples, beta)
    for risks in (compression, general, judged, upper, most):
        assert (np.diff(risks) >= 0).all()
        assert (risks >= k / samples).all()
        assert risks[-1] == 1
    for risks in (lower, least):
        assert (np.diff(risks) >= 0).all()
        assert ((risks >= 0) & (risks <= k / samples)).all()
    assert (compression <= general * (1 + 1e-12)).all()
    assert (compression <= upper * (1 + 1e-12)).all()


@pytest.mark.parametrize("name", BOUNDS)
def test_an_array_gives_what_its_entries_give(name):
    k = np.array([[1, 7, 20], [90, 499, 500]], dtype=np.uint16)
    together = np.broadcast_arrays(*BOUNDS[name](k, 500, 1e-6))
    apart = np.array([[BOUNDS[name](int(one), 500, 1e-6) for one in row] for row in k])
    np.testing.assert_allclose(np.stack(together, -1), apart, rtol=1e-12)
    assert type(BOUNDS[name](7, 500, 1e-6)[1]) is float
    assert BOUNDS[name]([], 500, 1e-6)[1].shape == (0,)


@pytest.mark.parametrize("kind", ["a_priori", *KINDS])
@pytest.mark.parametrize("epsilon", [0.9, 0.05, 1e-7])
def test_samples_needed_is_the_least_that_is_enough(kind, epsilon):
    def risk(samples):
        if kind == "a_priori":
            return theory.a_priori_bound(k, samples, 1e-9, discarded=2)
        return theory.risk_bound(k + 2, samples, 1e-9, kind)

    k = np.array([1, 4, 300])
    needed = theory.samples_needed(epsilon, 1e-9, k, kind, discarded=2)
    assert (risk(needed) <= epsilon).all()
    assert (risk(needed - 1) > epsilon).all()


def test_samples_needed_in_closed_form():
    assert theory.samples_needed(0.1, 1e-6, 1) == math.ceil(math.log(1e-6) / math.log(0.9))
    assert [theory.samples_needed(0.5, 0.5**m, 1) for m in range(1, 20)] == list(range(1, 20))
    assert theory.samples_needed(0.9, 0.5, 0, "compression") == 1


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (theory.risk_bound, (-1, 10, 0.1), "k is -1"),
        (theory.risk_bound, ([1, 11], 10, 0.1), "k is 11"),
        (theory.risk_bound, (1.5, 10, 0.1), "whole number"),
        (theory.risk_bound, (np.nan, 10, 0.1), "k is nan"),
        (theory.risk_bound, (0, 0, 0.1), "samples is 0"),
        (theory.risk_bound, (1, 1e30, 0.1), "samples is 1e"),
        (theory.risk_bound, (1, 10, 0), "beta is 0"),
        (theory.risk_bound, (1, 10, 1), "beta is 1"),
        (theory.risk_bound, (1, 10, 0.1, "tight"), "kind is 'tight'"),
        (theory.risk_bound, ([1, 2], [5, 6, 7], 0.1), "broadcast"),
        (theory.risk_interval, (11, 10, 0.1), "k is 11"),
        (theory.a_priori_bound, (0, 10, 0.1), "dimension is 0"),
        (theory.a_priori_bound, ([1, 2], [5, 6, 7], 0.1), "broadcast"),
        (theory.clopper_pearson, (1, 10, 0.1, 3), "sides is 3"),
        (theory.samples_needed, (0, 0.1, 1), "epsilon is 0"),
        (theory.samples_needed, (0.1, 2, 1), "beta is 2"),
        (theory.samples_needed, (0.1, 0.1, 0), "dimension is 0"),
        (theory.samples_needed, (1e-20, 0.1, 1), "needs more than"),
    ],
)
def test_arguments_out_of_range_raise(function, arguments, message):
    with pytest.raises(ModelError, match=message):
        function(*arguments)
