"""Plans, against answers computed without the library's solver."""

import json
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import theory
from games.files import Fleet, read_prices
from games.planning import Market, plan_charging, plan_example, wording
from tests.planner.samples import independent_days
from vilab import ModelError

DAYS = independent_days()
FLEET = Fleet(["a", "b", "c"], [18, 21.5, 8], [7, 6, 17], energy=[40, 25, 30], power=[11, 7.4, 22])
LIMITS = np.zeros((3, 24))
LIMITS[0, np.r_[0:7, 18:24]], LIMITS[1, np.r_[0:6, 22:24]], LIMITS[2, 8:17] = 11, 7.4, 22
LIMITS[1, 21] = 3.7


def plan_of(days=DAYS, fleet=FLEET, market=None, **options):
    return plan_charging(days, fleet, market, **{"rolling": False, **options})


@pytest.mark.parametrize(
    "market",
    [Market(), Market(tariff=0.02, share=1 / 3), Market(impact=300), Market(site_limit=7)],
)
def test_the_schedule_minimises_the_potential(market):
    plan, prices = plan_of(market=market), DAYS.to_numpy()[:160] / 1000
    x = cp.Variable((3, 24))
    load = cp.sum(x, axis=0)
    bills = prices @ load + cp.sum_squares(np.sqrt(market.impact / 1e6) * load)
    congestion = market.tariff / 3 * (cp.sum_squares(load) + cp.sum_squares(x)) / 2
    potential = congestion + market.share * cp.max(bills)
    rules = [
        x >= 0,
        x <= LIMITS,
        cp.sum(x, axis=1) == [40, 25, 30],
        load <= (market.site_limit or 99),
    ]
    best = cp.Problem(cp.Minimize(potential), rules).solve(solver="CLARABEL")
    x.value = plan.schedule.to_numpy()
    assert max(np.max(rule.violation()) for rule in rules) < 1e-8
    assert potential.value == pytest.approx(best, rel=1e-6)
    assert plan.cap == pytest.approx(bills.value.max(), rel=1e-9)
    assert plan.deciding == np.flatnonzero(bills.value > plan.cap * (1 - 1e-8)).tolist()
    assert plan.epsilon == theory.risk_bound(len(plan.deciding), 160, 1e-6)


def test_the_comparison():
    table, prices = plan_of().comparison, DAYS.to_numpy() / 1000
    central = linprog(
        np.r_[np.zeros(72), 1],
        A_ub=np.c_[np.tile(prices[:160], 3), -np.ones(160)],
        b_ub=np.zeros(160),
        A_eq=np.c_[np.kron(np.eye(3), np.ones(24)), np.zeros(3)],
        b_eq=[40, 25, 30],
        bounds=[*((0, most) for most in LIMITS.ravel()), (None, None)],
    )
    assert table.loc["central planner", "worst"] == pytest.approx(central.fun, rel=1e-7)
    load = np.zeros(24)
    load[[18, 19, 20, 21]] += [11, 11, 11, 7]
    load[[21, 22, 23, 0]] += [3.7, 7.4, 7.4, 6.5]
    load[[8, 9]] += [22, 8]
    bills = prices @ load
    expected = [bills[:160].max(), bills[160:].max(), bills.mean(), 22]
    np.testing.assert_allclose(table.loc["on arrival"], expected)


def test_only_the_deciding_days_shape_the_plan():
    plan = plan_of()
    others = DAYS.copy()
    others.iloc[np.setdiff1d(np.arange(160), plan.deciding)] *= 0.5
    others.iloc[160:] *= 3
    changed = plan_of(others)
    np.testing.assert_allclose(changed.schedule, plan.schedule, atol=1e-7)
    assert (plan.withheld, changed.withheld, changed.epsilon) == (False, True, None)
    assert "No guarantee is given" in str(changed)
    assert "not contradicted; it holds if future days are independent" in " ".join(
        str(plan).split()
    )


def test_units_slots_and_order_do_not_change_the_plan():
    market = Market(impact=300, site_limit=12)
    fleet = replace(FLEET, arrival=[18, 21, 8])
    plan = plan_of(fleet=fleet, market=market)
    quarters = pd.DataFrame(np.repeat(DAYS.to_numpy() / 10, 4, axis=1), DAYS.index)[::-1]
    same = plan_of(quarters, fleet, market, unit="ct/kWh")
    np.testing.assert_allclose(same.load, np.repeat(plan.load, 4), atol=1e-7)
    assert same.cap == pytest.approx(plan.cap, rel=1e-9)


def test_a_target_risk_splits_beta_by_a_count_that_the_prices_do_not_touch():
    plans = [plan_of(independent_days(500, seed), risk=0.12) for seed in (1, 2)]
    fitting = (theory.risk_bound(np.arange(1, 100), 400, 1e-6) <= 0.12).sum()
    for plan in plans:
        size = len(plan.certificate.compression)
        assert plan.epsilon == theory.risk_bound(size, 400, 1e-6 / fitting) <= 0.12
        above = np.flatnonzero(plan.bills()[:400] > plan.cap * (1 + 1e-8))
        assert set() < set(above) <= set(plan.certificate.discarded)
        assert plan.cap < plan_of(plan.prices).cap


def test_a_target_out_of_reach_is_not_claimed():
    plan = plan_of(risk=0.01)
    assert plan.epsilon == plan_of().epsilon > 0.01
    assert "out of reach" in plan.to_dict()["statement"]


@pytest.mark.parametrize(
    ("days", "fleet"),
    [
        (DAYS[:1], FLEET),
        (DAYS[:2], FLEET),
        (DAYS.iloc[[0] * 10].set_axis(DAYS.index[:10]), FLEET),
        (DAYS[:30] - 500, FLEET),
        (DAYS[:30] * 0, FLEET),
        (DAYS[:30] * 1e4, FLEET),
        (DAYS[:30], Fleet(["idle"], 18, 7, 0, 11)),
        (DAYS[:30], Fleet(["full", "none"], 22.1, 1.4, [7.4 * 3.3, 0], [7.4, 0])),
    ],
    ids="one-day two-days copies negative zero forints idle full".split(),  # noqa: SIM905
)
def test_edge_cases_are_not_errors(days, fleet, tmp_path):
    plan = plan_of(days, fleet, rolling=True, unit="EUR/MWh")
    np.testing.assert_allclose(plan.schedule.sum(axis=1), fleet.energy, atol=1e-7)
    assert (plan.epsilon is None) == ("No guarantee" in str(plan))
    assert json.loads(json.dumps(plan.to_dict(), allow_nan=False))["epsilon"] == plan.epsilon
    worst = plan.comparison["worst"]
    assert worst["central planner"] <= worst["this plan"] + 1e-7 * (1 + abs(plan.cap))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: plan_of(DAYS.mask(DAYS.iloc[3, 5] == DAYS)), r"prices\[3, 5\] is nan"),
        (lambda: plan_of(DAYS[:0]), "days by slots"),
        (lambda: plan_of(pd.DataFrame(DAYS.to_numpy())), "per MWh or per kWh"),
        (lambda: plan_of(unit="EUR"), "like EUR/MWh"),
        (lambda: plan_of(risk=5), "between 0 and 1"),
        (lambda: plan_of(beta=0), "beta"),
        (lambda: plan_of(market=Market(site_limit=3)), "site limit of 3 kW"),
        (lambda: plan_of(market=Market(site_limit=4.5)), "limit of 4.5 kW.* need 5.0[01] kW"),
        (lambda: Market(tariff=-1), "tariff is -1"),
        (lambda: Market(share=0), "share is 0"),
        (lambda: Market().game(np.ones((1, 96)), Fleet.generated(110_000)), "limit is 10,000,000"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(ModelError, match=message):
        make()


def test_the_example_is_the_papers_game():
    from games.models.charging import paper_example

    plan, certificate = plan_example(), theory.certify(paper_example())
    assert (plan.epsilon, plan.deciding) == (certificate.epsilon, certificate.compression)
    assert plan.cap == pytest.approx(20 * certificate.cap)


def test_a_printed_cap_is_never_below_the_true_one():
    plan = plan_of()
    texts = [wording.money(plan, amount, up=True) for amount in (1234.561, -20.019, 0.00123401)]
    assert texts == ["1,234.57 EUR", "-20.01 EUR", "0.001235 EUR"]


def test_german_prices(outside_data):
    days = read_prices(outside_data("prices/de_lu_price_load_2021-2025_hourly.csv"))
    assert 0.04 <= plan_of(days, Fleet.generated()).daily.rate <= 0.06
    crisis = plan_of(days[:"2022"], Fleet.generated())
    assert (crisis.epsilon, len(crisis.backtest.exceeded)) == (None, 15)
