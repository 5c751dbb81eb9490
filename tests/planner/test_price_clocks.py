"""Exports of real markets, across a change of the clocks: no price may land in another slot."""

import numpy as np
import pandas as pd
import pytest

from games import read_prices
from games.files import Fleet
from games.files.units import PriceUnit
from games.planning import plan_charging
from tests.planner.samples import comma, history, independent_days, lines, write
from vilab import ModelError

HOUR = pd.Timedelta(hours=1)
BERLIN = {"timezone": "Europe/Berlin"}


def utc(time):
    return time.tz_convert("UTC")


def hour_number(time):
    return (time - time.normalize()) // HOUR + 1


def assert_slots_agree(days, series, day_start):
    local = series.tz_localize(None)
    step = 24 * HOUR / days.shape[1]
    assert len(days) >= 3
    for day, prices in days.iterrows():
        times = pd.date_range(day + day_start * HOUR, periods=days.shape[1], freq=step)
        np.testing.assert_array_equal(prices, local[times])


def entsoe(time, price):
    return f'"{time:%d/%m/%Y %T} - {time + HOUR:%d/%m/%Y %T}","BZN|FR","{price}",""'


ENTSOE = '"MTU (CET/CEST)","Area","Day-ahead Price (EUR/MWh)","Intraday Price (EUR/MWh)"'

# A header, a row from its time in Berlin and its price, the minutes of a period, and options.
EXPORTS = {
    "a bar in the zone": (ENTSOE, entsoe, 60, {}),
    "without its quotes": (ENTSOE, lambda t, p: entsoe(t, p).replace('"', ""), 60, {}),
    "each line in one cell": (
        '"' + ENTSOE.replace('"', '""') + '"',
        lambda t, p: '"' + entsoe(t, p).replace('"', '""') + '"',
        60,
        {},
    ),
    "the site's own clock": (ENTSOE, entsoe, 60, BERLIN),
    "a site east of the market": (ENTSOE, entsoe, 60, {"timezone": "Europe/Helsinki"}),
    "a site west of the market": (ENTSOE, entsoe, 60, {"timezone": "Europe/Lisbon"}),
    "a column of time zones": (
        "Datum;von;Zeitzone von;bis;Zeitzone bis;Preis",
        lambda t, p: f"{utc(t):%d.%m.%Y;%R};UTC;{utc(t + HOUR):%R};UTC;{comma(p)}",
        60,
        BERLIN,
    ),
    "utc in the title": (
        "All times in UTC\ntime,price",
        lambda t, p: f"{utc(t):%F %R},{p}",
        60,
        BERLIN,
    ),
    "made at a time in utc": (
        "Created 12:30 UTC\ntime,price",
        lambda t, p: f"{t:%F %R},{p}",
        60,
        BERLIN,
    ),
    "british time": (
        "Time (GMT/BST),price",
        lambda t, p: f"{t.tz_convert('Europe/London'):%F %R},{p}",
        60,
        {"timezone": "Europe/London"},
    ),
    "british time in cells": (
        "time,price",
        lambda t, p: f"{t.tz_convert('Europe/London'):%F %R %Z},{p}",
        60,
        BERLIN,
    ),
    "two dates and two hours": (
        "UTC date,UTC hour,Local date,Local hour,price",
        lambda t, p: f"{utc(t):%F,%H},{t:%F,%H},{p}",
        60,
        BERLIN,
    ),
    "a 'to' that is no end": ("Time set to local,price", lambda t, p: f"{t:%F %R},{p}", 60, {}),
    "a time of publication": (
        "SETTLEMENTDATE,PERIODID,RRP,LASTCHANGED",
        lambda t, p: f"{t + HOUR:%F %T},{t.hour + 1},{p},{t + HOUR / 2:%F %T}",
        60,
        {},
    ),
    "quarters counted through": (
        "Fecha;Periodo;Precio",
        lambda t, p: f"{t:%d/%m/%Y};H{hour_number(t)}Q{t.minute // 15 + 1};{comma(p)}",
        15,
        {},
    ),
    "hour ending and interval": (
        "date,hour ending,interval,price",
        lambda t, p: f"{t:%F},{t.hour + 1:02}:00,{t.minute // 15 + 1},{p}",
        15,
        {},
    ),
    "a quarter of the year": (
        "date,hour,quarter,price",
        lambda t, p: f"{t:%F},{hour_number(t)},{t.quarter},{p}",
        60,
        {},
    ),
    "short spans": ("date,hour,price", lambda t, p: f"{t:%F},{t.hour}-{t.hour + 1},{p}", 60, {}),
    "counters": ("id;geoid;value;datetime", lambda t, p: f"600;3;{p};{t.isoformat()}", 60, {}),
}


@pytest.mark.parametrize("day_start", [0, 12])
@pytest.mark.parametrize("start", ["2024-03-28", "2024-10-24"])
@pytest.mark.parametrize("name", EXPORTS)
def test_exports(tmp_path, name, start, day_start):
    header, row, minutes, options = EXPORTS[name]
    series = history(start, minutes=minutes, zone="Europe/Berlin")
    path = write(tmp_path, [header, *lines(series, row), "144 lines"])
    days = read_prices(path, day_start=day_start, **options)
    assert_slots_agree(days, series.tz_convert(options.get("timezone", "CET")), day_start)
    assert len(days.attrs["left_out"]["clock change"]) == 1


def test_a_column_for_each_quarter_hour(tmp_path):
    series = history(minutes=15)
    hours = ["1", "2", "3A", "3B", *map(str, range(4, 25))]
    rows = ["Day," + ",".join(f"Hour {h} Q{q}" for h in hours for q in "1234") + ",Offpeak 2"]
    for day, prices in series.astype(str).groupby(series.index.date):
        rows.append(",".join([str(day), *prices[:12], *[""] * 4, *prices[12:], "1.5"]))
    np.testing.assert_array_equal(read_prices(write(tmp_path, rows)).to_numpy().ravel(), series)


def test_bare_times_that_may_be_ends_are_asked_about(tmp_path):
    series = history(minutes=30)
    path = write(tmp_path, ["time,price", *lines(series, lambda t, p: f"{t + HOUR / 2},{p}")])
    with pytest.raises(ModelError, match=r"from 00:30 to midnight.*--times-end"):
        read_prices(path)
    np.testing.assert_array_equal(read_prices(path, times_end=True).to_numpy().ravel(), series)
    starts = read_prices(path, times_end=False)
    np.testing.assert_array_equal(starts.to_numpy().ravel(), series[47:-1])


def test_numbered_hours_are_not_shifted_twice(tmp_path):
    rows = lines(history(), lambda t, p: f"{t:%F},{t.hour + 1},{p}")
    days = read_prices(write(tmp_path, ["date,hour,price", *rows]), times_end=True)
    np.testing.assert_array_equal(days.to_numpy().ravel(), history())


def test_midnight_closes_its_day_when_the_newest_is_first(tmp_path):
    rows = lines(history(), lambda t, p: f"{t:%F},{t + HOUR:%R},{p}")
    days = read_prices(write(tmp_path, ["date,hour ending,price", *reversed(rows)]))
    np.testing.assert_array_equal(days.to_numpy().ravel(), history())


@pytest.mark.parametrize("name", ["NO", "Day Ahead", "Spot/MWh"])
def test_a_column_of_prices_is_not_passed_over_for_its_name(tmp_path, name):
    rows = [f"time,{name},Intraday price", *lines(history(), lambda t, p: f"{t},{p},1.5")]
    with pytest.raises(ModelError, match=f"--column: '{name}', 'Intraday price'"):
        read_prices(write(tmp_path, rows))


def test_sheets_that_continue_one_another_are_joined(tmp_path):
    series = history("2024-01-29").rename("price")
    with pd.ExcelWriter(tmp_path / "year.xlsx") as book:
        for month, part in series.groupby(series.index.month_name()):
            part.to_excel(book, sheet_name=month, index_label="time")
    np.testing.assert_array_equal(read_prices(tmp_path / "year.xlsx").to_numpy().ravel(), series)


@pytest.mark.parametrize(
    "unit", ["GBp/kWh", "EURct/kWh", "USc/kWh", "centimes/kWh", "céntimos de euro por kWh"]
)
def test_hundredths(unit):
    assert PriceUnit.read(unit).per_kwh == 0.01


@pytest.mark.parametrize("unit", ["EUR/kWh", "DKK/MWh", "ct/MWh"])
def test_a_unit_that_contradicts_the_file_is_refused(unit):
    with pytest.raises(ModelError, match="in EUR/MWh, not"):
        plan_charging(independent_days(5), Fleet.generated(2), unit=unit)
