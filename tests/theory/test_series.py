import numpy as np
import pytest
from scipy.stats import binom

import theory
from tests.theory.programs import box
from vilab.core.errors import ModelError


def history(days):
    return box(np.reshape(days, (-1, 1)), convex=True)


def test_the_backtest_returns_the_plan_of_the_first_days():
    days = np.random.default_rng(0).random(730)
    days[[600, 700]] = 2
    result = theory.backtest(history(days))
    assert (result.planned, result.tested) == (range(584), range(584, 730))
    assert result.certificate.equilibrium.x == days[:584].max()
    assert result.exceeded == np.flatnonzero(days > days[:584].max()).tolist()
    assert result.epsilon == theory.risk_bound(1, 584, 1e-6)
    assert result.p_value == pytest.approx(binom.sf(len(result.exceeded) - 1, 146, result.epsilon))
    assert "not contradicted" in str(result)


def test_the_guarantee_is_withheld_from_the_first_count_that_is_too_unlikely():
    epsilon = theory.risk_bound(1, 400, 1e-6)
    least = next(v for v in range(100) if binom.sf(v - 1, 100, epsilon) <= 0.01)
    for count, withheld in ((0, False), (least - 1, False), (least, True), (100, True)):
        result = theory.backtest(history(np.r_[np.ones(500 - count), np.full(count, 2)]))
        assert len(result.exceeded) == count
        assert result.contradicted == withheld == (result.epsilon is None)
        assert ("withheld" in str(result)) == withheld


@pytest.mark.parametrize(("days", "planned"), [(1, 1), (2, 1), (5, 4), (35, 28)])
def test_short_histories(days, planned):
    result = theory.backtest(history(np.ones(days)))
    assert (len(result.planned), len(result.tested)) == (planned, days - planned)
    assert not result.contradicted


def test_a_given_certificate_must_come_from_the_planned_days():
    days = np.arange(100.0)
    point = theory.tradeoff(history(days[:80]), rounds=3).certificates[2]
    assert theory.backtest(history(days), certificate=point).certificate is point
    with pytest.raises(ModelError, match="first 80 days"):
        theory.backtest(history(days), certificate=theory.certify(history(days)))


def test_the_rolling_backtest_never_looks_ahead():
    days = np.random.default_rng(1).random(1000) + (np.arange(1000) >= 650)
    result = theory.rolling_backtest(history(days), window=300, horizon=150)
    starts = 300 + (np.arange(300, 1000) - 300) // 150 * 150
    caps = np.array([days[start - 300 : start].max() for start in starts])
    np.testing.assert_array_equal(result.costs, days[300:] - caps)
    assert result.exceeded == (300 + np.flatnonzero(days[300:] > caps)).tolist()
    assert [window.contradicted for window in result.windows] == [False, False, True, False, False]
    assert "1 of 5 certificates" in str(result)
    with pytest.raises(ModelError, match="more than the window"):
        theory.rolling_backtest(history(days), window=1000)


SEQUENCES = {
    "independent": lambda t, rng: rng.lognormal(size=t.size),
    "rising": lambda t, rng: 1 + t / 300,
    "negative": lambda t, rng: -5 + np.sin(t / 50),
    "jumping": lambda t, rng: 1 + 4 * (t // 500 % 2) + rng.random(t.size),
    "idle at first": lambda t, rng: 1e6 * (t > 200) * rng.random(t.size),
    "tiny units": lambda t, rng: 1e-12 * rng.random(t.size),
}


@pytest.mark.parametrize("name", SEQUENCES)
def test_the_daily_cap_holds_for_any_sequence(name):
    costs = SEQUENCES[name](np.arange(5090.0), np.random.default_rng(2))
    record = theory.daily_cap(costs, 0.05)
    assert abs(record.rate - 0.05) <= record.margin < 0.02
    assert record.caps[0] == costs[:90].max()
    assert theory.daily_cap(costs[:1090], 0.05).next_cap == record.caps[1000]


def test_the_daily_cap_by_hand():
    record = theory.daily_cap([4, 8, 9, 1, 9], 0.25, warmup=2)
    assert (record.step, record.caps.tolist(), record.next_cap) == (2, [8, 9.5, 9], 8.5)
    assert record.exceeded.tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("costs", "options", "message"),
    [
        ([1], {}, "1 days"),
        ([1, np.nan], {}, r"costs\[1\] is nan"),
        ([1, 2], {"step": 0}, "step is 0"),
        ([1, 2], {"epsilon": 5}, "epsilon is 5"),
    ],
)
def test_the_daily_cap_names_bad_input(costs, options, message):
    with pytest.raises(ModelError, match=message):
        theory.daily_cap(costs, **options)
