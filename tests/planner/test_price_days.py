"""Whole days, the days left out, and the messages for what is faulty or ambiguous."""

import json

import numpy as np
import pandas as pd
import pytest

from games import read_prices
from games.files import grids, read_price_series
from tests.planner.samples import history, lines, tidy_file, write
from vilab import ModelError

MERGED = "prices/de_lu_price_load_2021-2025_hourly.csv"


def test_outside_files_agree_with_their_statistics(outside_data):
    statistics = json.loads(outside_data("prices/statistics.json").read_text(encoding="utf-8"))
    for key, known in statistics.items():
        name, column = key.split(" :: ")
        where = None
        if name.startswith("energinet"):
            column, zone = column.split()
            where = {"PriceArea": zone}
        path = outside_data(f"prices/{name}")
        series, days = read_price_series(path, column, where), read_prices(path, column, where)
        counts = series.groupby(series.index.normalize()).size().value_counts()
        assert {str(n): k for n, k in counts.items()} == known["days_by_number_of_values"]
        assert (len(series), series.isna().sum()) == (known["rows"], known["blank"])
        assert (series < 0).sum() == known["negative"]
        assert (series.min(), series.max()) == (known["min"], known["max"])
        assert series.mean() == pytest.approx(known["mean"], abs=1e-6)
        assert (str(series.index[0]), str(series.index[-1])) == (known["first"], known["last"])
        assert len(days) == counts[24]
        assert {k: len(v) for k, v in days.attrs["left_out"].items()} == {
            "clock change": counts[23] + counts[25]
        }


def test_both_smard_exports_match_the_merged_file(outside_data):
    year = {"since": "2024-01-01", "until": "2024-12-31"}
    merged = read_prices(outside_data(MERGED), **year)
    assert merged.shape == (364, 24)
    for name, zone in ("de_prices_2024", "Deutschland"), ("en_prices_2023-2025", "Germany"):
        export = read_prices(outside_data(f"prices/smard_{name}_hour.csv"), zone, **year)
        pd.testing.assert_frame_equal(export, merged, check_exact=True)


@pytest.mark.parametrize("day_start", [0, 12])
@pytest.mark.parametrize("start", ["2024-03-28", "2024-10-24"])
@pytest.mark.parametrize("spelling", ["offset", "wall clock", "numbered", "utc"])
def test_clock_changes_are_left_out(tmp_path, spelling, start, day_start):
    series = history(start, zone="Europe/Berlin")
    series.iloc[3 * 24 + 3] = series.iloc[3 * 24 + 2]  # the repeated hour may repeat its price
    row = {
        "offset": lambda t, p: f"{t.isoformat()},{p}",
        "wall clock": lambda t, p: f"{t:%F %H:%M},{p}",
        "numbered": lambda t, p: f"{t:%F},{(t - t.normalize()) // pd.Timedelta('1h') + 1},{p}",
        "utc": lambda t, p: f"{t.tz_convert('UTC'):%FT%H:%MZ},{p}",
    }[spelling]
    header = "date,hour,price" if spelling == "numbered" else "time,price"
    path = write(tmp_path, [header, *lines(series, row)])
    zone = "Europe/Berlin" if spelling == "utc" else None
    days = read_prices(path, day_start=day_start, timezone=zone)

    changed = pd.Timestamp(start) + pd.Timedelta(days=2 if day_start else 3)
    assert days.attrs["left_out"]["clock change"] == [f"{changed:%F}"]
    assert len(days.attrs["left_out"].get("cut off", [])) == (2 if day_start else 0)
    assert len(days) == (4 if day_start else 5)
    local = series.tz_localize(None)
    for day, prices in days.iterrows():
        first = np.flatnonzero(local.index == day + pd.Timedelta(hours=day_start))[0]
        np.testing.assert_array_equal(prices, local.iloc[first : first + 24])


def test_gaps_and_blanks_are_counted_and_overlaps_merged(tmp_path):
    series = history(minutes=15)
    rows = lines(series, lambda t, p: f"{t},{p}")
    rows[3] = rows[3].split(",")[0] + ",-"
    del rows[96 * 4 : 96 * 5], rows[96 * 2 + 5 : 96 * 2 + 8]  # a day; all but an hour's first row
    days = read_prices(write(tmp_path, ["time,price", *rows, "time,price", *rows[-100:]]))
    assert days.attrs["left_out"] == {"gap": ["2024-01-10", "2024-01-12", "2024-01-14"]}
    np.testing.assert_array_equal(days, series.to_numpy().reshape(6, 96)[[1, 3, 5]])


@pytest.mark.parametrize("numbered", [False, True])
def test_resolution_may_change(tmp_path, numbered):
    coarse, fine = history(days=3), history("2024-01-13", days=3, minutes=15, seed=1)
    if numbered:
        rows = lines(coarse, lambda t, p: f"{t:%F},{t.hour + 1},{p}")
        rows += lines(fine, lambda t, p: f"{t:%F},{4 * t.hour + t.minute // 15 + 1},{p}")
        path = write(tmp_path, ["date,period,price", *rows])
    else:
        path = tidy_file(tmp_path, pd.concat([coarse, fine]))
    np.testing.assert_array_equal(
        read_prices(path).to_numpy().ravel(), [*np.repeat(coarse, 4), *fine]
    )
    np.testing.assert_allclose(
        read_prices(path, slot_minutes=60).to_numpy().ravel(), [*coarse, *fine.resample("h").mean()]
    )
    assert read_prices(path, until="2024-01-12").shape == (3, 24)


def faulty(row, text):
    rows = lines(history(), lambda t, p: f"{t},{p}")
    rows[row - 2] = text
    return ["time,price", *rows]


def spelled(header, row, **options):
    return [header, *lines(history(**options), row)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([""], "is empty"),
        (["time,price"], "no rows of times and figures"),
        (["<html>", "<p>Log in</p>"], "HTML"),
        (faulty(2, "2024-01-10 00:00:00,about 5"), "row 2, column 'price': 'about 5' is not a num"),
        (faulty(9, "2024-01-10 07:00:00,1e999"), "row 9, .* is not a number"),
        (faulty(9, "2024-01-10 07:00:00,12,5"), "row 9, .* beyond the header"),
        (faulty(9, "2024-13-45 07:00:00,5"), "row 9, column 'time'.* is not a date"),
        (faulty(9, "2024-01-10 07:03:00,5"), "row 9, .* does not start a period"),
        (faulty(9, "2024-01-10 06:00:00,5"), "rows 8 and 9 give two prices for 2024-01-10 06:00"),
        (faulty(9, '"2024-01-10 07:00:00,5'), "quote"),
        (spelled("time,DE,FR", lambda t, p: f"{t},{p},{p}"), "--column: 'DE', 'FR'"),
        (spelled("time,load_mw", lambda t, p: f"{t},{p}"), "'load_mw' is not named like a price"),
        (spelled("time,zone,p", lambda t, p: f"{t},A,{p}\n{t},B,{p}"), "'A', 'B'.*--where zone=A"),
        (spelled("time,p", lambda t, p: f"{t:%d/%m/%Y %H:%M},{p}", days=2), "--day-first or"),
        (spelled("time,p", lambda t, p: f"{t:%y-%m-%d %H:%M},{p}"), "year first"),
        (
            spelled("time;p", lambda t, p: f"{t};{t.day}.{t.hour}00"[:26].ljust(26, "0")),
            "--decimal",
        ),
        (spelled("time,p", lambda t, p: f"{t:%F},{p}", days=30, minutes=1440), "no times of day"),
        (spelled("a,b,p", lambda t, p: f"{t},{t + pd.Timedelta('2h')},{p}"), "--time-column"),
        (spelled("d,h,p", lambda t, p: f"{t:%F},{(t.hour + 6) % 24}:00,{p}"), "past midnight"),
        (spelled("t,p", lambda t, p: f"{t}+0{t.hour % 2}:00,{p}"), "--timezone"),
        (spelled("t,p", lambda t, p: f"{t:%F %H}:30+05:30,{p}"), "--timezone"),
        (spelled("t,p,currency", lambda t, p: f"{t},{p},{'EUR' if t.day < 14 else 'DKK'}"), "unit"),
        (
            spelled("t,p", lambda t, p: f"{t:{'%Y-%d-%m' if t.day < 13 else '%d/%m/%Y'} %H:%M},1"),
            "swapped day and month",
        ),
    ],
)
def test_messages_name_the_cause(tmp_path, rows, message):
    with pytest.raises(ModelError, match=rf"prices\.csv: .*{message}"):
        read_prices(write(tmp_path, rows))


def test_options_settle_what_is_ambiguous(tmp_path):
    path = write(tmp_path, spelled("time;p", lambda t, p: f"{t:%d/%m/%Y %H:%M};1.234", days=2))
    ours = read_prices(path, day_first=True, decimal=".")
    theirs = read_prices(path, day_first=False, decimal=",")
    assert (f"{ours.index[1]:%F}", ours.iloc[0, 0]) == ("2024-01-11", 1.234)
    assert (f"{theirs.index[1]:%F}", theirs.iloc[0, 0]) == ("2024-11-01", 1234)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column": "cost"}, "'cost' is not a column.*'price_eur_per_mwh'"),
        ({"column": "time"}, "holds times"),
        ({"where": {"time": "x"}}, "no row has 'x'"),
        ({"since": "2030-01-01"}, "runs from 2024-01-10 to 2024-01-15"),
        ({"until": "01/02/2024"}, "like 2024-01-31"),
        ({"timezone": "Mars/Olympus"}, "not a time zone"),
        ({"day_start": 24}, "0 to 23"),
        ({"slot_minutes": 7}, "one of"),
        ({"sheet": "DE"}, "not a workbook"),
    ],
)
def test_bad_options(tmp_path, options, message):
    with pytest.raises(ModelError, match=message):
        read_prices(tidy_file(tmp_path, history()), **options)


def test_unreadable_and_oversized_files(tmp_path):
    with pytest.raises(ModelError, match="cannot be read"):
        read_prices(tmp_path / "absent.csv")
    (path := tmp_path / "broken.xlsx").write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(ModelError, match="not a workbook"):
        read_prices(path)
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(grids.MAX_BYTES + 1)
    with pytest.raises(ModelError, match="the limit is 500 MB"):
        read_prices(path)
    with pytest.raises(ModelError, match="5,000 columns"):
        read_prices(write(tmp_path, ["1," * 6000]))
