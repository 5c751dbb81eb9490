"""However a history is laid out or saved, it reads as the same days."""

import numpy as np
import pandas as pd
import pytest

from games import read_prices
from tests.planner.samples import comma, history, lines, write

HOUR = pd.Timedelta(hours=1)
HOURLY = history()

# A header, a row from its time and price, and the options that a user must give.
LAYOUTS = {
    "iso": ("time,price", lambda t, p: f"{t:%Y-%m-%dT%H:%M:%S.000}+01:00,{p}", {}),
    "no header": ("", lambda t, p: f"{t},{p}", {}),
    "pandas index": (",0", lambda t, p: f"{t},{p}", {}),
    "row numbers": (",time,price", lambda t, p: f"{t.day * 24 + t.hour},{t},{p}", {}),
    "tabs": ("time\tprice", lambda t, p: f"{t:%d/%m/%Y %H:%M}\t{comma(p)}", {}),
    "german": ("Zeit;Preis", lambda t, p: f"{t:%d.%m.%y %H:%M} Uhr;{comma(p)} €", {}),
    "quoted commas": ("time,price", lambda t, p: f'"{t}", "{comma(p)}"', {}),
    "us": ("time,price", lambda t, p: f'{t.month}/{t.day}/{t:%Y %I:%M:%S %p},"{p:,.2f}"', {}),
    "accounting": ("time;price", lambda t, p: f"{t};" + (f"${p}" if p >= 0 else f"(${-p})"), {}),
    "weekday": ("time;price", lambda t, p: f"{t:%a, %d %b %Y %H:%M};{p}".replace("-", "−"), {}),
    "month name": ("time;price", lambda t, p: f"{t:%b %d, %Y %I:%M %p};{p}", {}),
    "excel months": ("time;price", lambda t, p: f"{t:%d-%b-%y %H:%M};{p}", {}),
    "compact": ("time,price", lambda t, p: f"{t:%Y%m%d%H%M},{p}", {}),
    "bare midnight": ("time,price", lambda t, p: f"{t},{p}".replace(" 00:00:00", ""), {}),
    "unix": ("timestamp,price", lambda t, p: f"{t.timestamp() * 1000:.0f},{p}", {}),
    "serial": ("time,price", lambda t, p: f"{t.to_julian_date() - 2415018.5:.6f},{p}", {}),
    "period in a day": ("time,price", lambda t, p: f"{t:%Y-%m-%d %H:%M}-{t + HOUR:%H:%M},{p}", {}),
    "entso-e": (
        '"MTU (CET/CEST)","Day-ahead Price [EUR/MWh]","Currency","BZN|DE-LU"',
        lambda t, p: f'"{t:%d.%m.%Y %H:%M} - {t + HOUR:%d.%m.%Y %H:%M}","{p}","EUR"',
        {},
    ),
    "entso-e, new": (
        "MTU (CET/CEST),Area,Sequence,Day-ahead Price (EUR/MWh),Intraday Price (EUR/MWh)",
        lambda t, p: f"{t:%d/%m/%Y %H:%M:%S} (CET) - {t + HOUR:%d/%m/%Y %H:%M:%S} (CET),FR,1,{p},",
        {},
    ),
    "nord pool": (
        "Delivery Start (CET);Delivery End (CET);NO1 Price (EUR);NO2 Price (EUR)",
        lambda t, p: f"{t:%d.%m.%Y %H:%M:%S};{t + HOUR:%d.%m.%Y %H:%M:%S};{comma(p)};1,5",
        {"column": "no1"},
    ),
    "nord pool, old": (
        "Elspot Prices_2024_Hourly in EUR/MWh\nData was last updated 01-02-2024\n,Hours,SYS,SE1",
        lambda t, p: f'{t:%d-%m-%Y},{t:%H}\xa0-\xa0{t + HOUR:%H},"{comma(p)}","1,5"',
        {"column": "SYS"},
    ),
    "ember": (
        "Country,ISO3 Code,Datetime (UTC),Datetime (Local),Price (EUR/MWhe)",
        lambda t, p: f"Spain,ESP,{t - HOUR},{t},{p}\nItaly,ITA,{t - HOUR},{t},7",
        {"where": {"country": "spain"}},
    ),
    "octopus": (
        "valid_from,valid_to,value_inc_vat",
        lambda t, p: f"{t:%Y-%m-%dT%H:%MZ},{t + HOUR:%Y-%m-%dT%H:%MZ},{p}",
        {},
    ),
    "ercot": (
        "Delivery Date,Hour Ending,Repeated Hour Flag,Settlement Point,Settlement Point Price",
        lambda t, p: f"{t:%m/%d/%Y},{t.hour + 1:02}:00,N,HB_NORTH,{p}",
        {},
    ),
    "nyiso": (
        "Time Stamp,Name,PTID,LBMP ($/MWHr),Marginal Cost Losses ($/MWHr)",
        lambda t, p: f"{t:%m/%d/%Y %H:%M},WEST,61752,{p},1\n{t:%m/%d/%Y %H:%M},NYC,61761,3,1",
        {"column": "LBMP", "where": {"PTID": 61752}},
    ),
    "pjm": (
        "datetime_beginning_utc,datetime_beginning_ept,pnode_id,total_lmp_da",
        lambda t, p: f"{t + 5 * HOUR:%m/%d/%Y %I:%M:%S %p},{t:%m/%d/%Y %I:%M:%S %p},1,{p}",
        {},
    ),
    "caiso": (
        "INTERVALSTARTTIME_GMT,INTERVALENDTIME_GMT,OPR_DT,OPR_HR,OPR_INTERVAL,NODE,MW",
        lambda t, p: (
            f"{t + 8 * HOUR:%FT%T}-00:00,{t + 9 * HOUR:%FT%T}-00:00,{t:%F},{t.hour + 1},0,SP15,{p}"
        ),
        {"column": "MW", "timezone": "America/Los_Angeles"},
    ),
    "aemo": (
        "REGION,SETTLEMENTDATE,TOTALDEMAND,RRP,PERIODTYPE",
        lambda t, p: f"NSW1,{t + HOUR:%Y/%m/%d %H:%M:%S},7000.5,{p},TRADE",
        {},
    ),
    "aeso": ("Date (HE),Price ($)", lambda t, p: f"{t:%m/%d/%Y} {t.hour + 1:02},{p}", {}),
    "gme": ("Data;Ora;PUN", lambda t, p: f"{t:%Y%m%d};{t.hour + 1};{comma(p)}", {}),
    "omie": (
        "MARGINALPDBC;",
        lambda t, p: f"{t:%Y;%m;%d};{t.hour + 1};{p};{p + 1};",
        {"column": "column 5"},
    ),
    "calendar": ("Year,Month,Day,Hour,Price", lambda t, p: f"{t:%Y,%m,%d,%H},{p}", {}),
    "hour labels": ("date,hour,price", lambda t, p: f"{t:%Y-%m-%d},H{t.hour + 1},{p}", {}),
    "hours from 0": ("date,hour,price", lambda t, p: f"{t:%Y-%m-%d},{t.hour},{p}", {}),
    "hundreds": ("date,time,price", lambda t, p: f"{t:%Y-%m-%d},{100 * t.hour},{p}", {}),
    "date once a day": (
        "date,hour,price",
        lambda t, p: f"{'' if t.hour else t.date()},{t:%H:%M},{p}",
        {},
    ),
    "from and to": (
        "Datum;von;Zeitzone von;bis;Zeitzone bis;Spotmarktpreis in ct/kWh",
        lambda t, p: f"{t:%d.%m.%Y;%H:%M};CET;{t + HOUR:%H:%M};CET;{comma(p)}",
        {},
    ),
    "titles and units": (
        "Day-ahead prices\nSource;Exchange\nPeriod;10.01.2024;15.01.2024\n;;\nTime;Price;Load\n"
        ";EUR/MWh;MW",
        lambda t, p: f"{t:%d.%m.%Y %H:%M};{comma(p)};5" + "\n;;\nMorning;;" * (t.hour == 5),
        {},
    ),
    "sep line": ("sep=;\ntime;price", lambda t, p: f"{t};{p}", {}),
}


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(tmp_path, name, newest_first):
    header, row, options = LAYOUTS[name]
    rows = lines(HOURLY, row)
    if newest_first and name != "date once a day":
        rows.reverse()
    days = read_prices(write(tmp_path, [*filter(None, [header]), *rows]), **options)
    np.testing.assert_array_equal(days, HOURLY.to_numpy().reshape(6, 24))
    assert list(days.index) == list(pd.date_range("2024-01-10", periods=6))
    assert days.attrs["left_out"] == {}


QUARTERS = {
    "times": ("time,price", lambda t, p: f"{t},{p}"),
    "ends": ("interval end,price", lambda t, p: f"{t + HOUR / 4},{p}"),
    "periods": ("date,period,price", lambda t, p: f"{t:%F},{4 * t.hour + t.minute // 15 + 1},{p}"),
    "intervals": (
        "Delivery Date,Delivery Hour,Delivery Interval,Price",
        lambda t, p: f"{t:%F},{t.hour + 1},{t.minute // 15 + 1},{p}",
    ),
    "minutes": ("date,hour,minute,price", lambda t, p: f"{t:%F,%H,%M},{p}"),
    "hour and period": (
        "Data;Ora;Periodo;PUN",
        lambda t, p: f"{t:%Y%m%d};{t.hour + 1};{4 * t.hour + t.minute // 15 + 1};{p}",
    ),
    "labels": ("date,MTU,price", lambda t, p: f"{t:%F,%H:%M}-{t + HOUR / 4:%H:%M},{p}"),
    "h and q": ("date,period,price", lambda t, p: f"{t:%F},H{t.hour + 1}Q{t.minute // 15 + 1},{p}"),
}


@pytest.mark.parametrize("name", QUARTERS)
def test_quarter_hours(tmp_path, name):
    series, (header, row) = history(minutes=15), QUARTERS[name]
    days = read_prices(write(tmp_path, [header, *lines(series, row)]))
    np.testing.assert_array_equal(days, series.to_numpy().reshape(6, 96))
    assert list(days.columns[:2]) == ["00:00", "00:15"]


@pytest.mark.parametrize(
    "label",
    [
        "{h:02}:00",
        "{n}",
        "H{n}",
        "Hour {n}",
        "HE {n}",
        "{e:02}:00",
        "{h:02}-{n:02}",
        "{h}:00 - {n}:00 [€/MWh]",
    ],
)
def test_one_row_a_day(tmp_path, label):
    expected = HOURLY.to_numpy().reshape(6, 24)
    header = ["Date", *(label.format(h=h, n=h + 1, e=(h + 1) % 24) for h in range(24)), "Average"]
    rows = [
        ";".join([f"{10 + i}.01.2024", *map(comma, day), comma(day.mean())])
        for i, day in enumerate(expected)
    ]
    days = read_prices(write(tmp_path, ["Prices in EUR/MWh", ";".join(header), *rows]))
    np.testing.assert_array_equal(days, expected)
    assert days.attrs["unit"] == "EUR/MWh"


def test_one_row_a_day_with_a_spare_hour_and_zones(tmp_path):
    hours = ["1", "2", "3A", "3B", *map(str, range(4, 25))]
    rows = ["Day,Zone," + ",".join(f"Hour {hour}" for hour in hours)]
    for day in (26, 27, 28):
        prices = ["1", "2", "3", "3.5" * (day == 27), *map(str, range(4, 25))]
        rows += [f"2024-10-{day},{zone}," + ",".join(prices) for zone in ("DE", "AT")]
    path = write(tmp_path, rows)
    days = read_prices(path, where={"Zone": "AT"})
    np.testing.assert_array_equal(days, [np.arange(1, 25)] * 2)
    assert days.attrs["left_out"] == {"clock change": ["2024-10-27"]}
    with pytest.raises(ValueError, match="--where Zone=AT"):
        read_prices(path)


def test_one_column_a_day(tmp_path):
    expected = HOURLY.to_numpy().reshape(6, 24)
    rows = ["EUR/MWh;" + ";".join(f"{10 + i}.01.2024" for i in range(6))]
    rows += [f"{h:02} - {h + 1:02};" + ";".join(map(comma, expected[:, h])) for h in range(24)]
    days = read_prices(write(tmp_path, [*rows, "Average" + ";1,5" * 6]))
    np.testing.assert_array_equal(days, expected)
    assert days.attrs["unit"] == "EUR/MWh"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding, newline):
    rows = ["Zeit;Österreich [€/MWh];Dänemark", *lines(HOURLY, lambda t, p: f"{t};{comma(p)};1")]
    path = write(tmp_path, [*rows, "Summe;1,5;2", "© 2024"], encoding=encoding, newline=newline)
    days = read_prices(path, "österreich")
    np.testing.assert_array_equal(days.to_numpy().ravel(), HOURLY)
    assert (days.attrs["column"], days.attrs["unit"]) == ("Österreich [€/MWh]", "EUR/MWh")


def test_workbooks(tmp_path):
    prices = 1 + (HOURLY.abs() % 1).round(2) + 0.001  # typed as 1.231, which is not 1231
    frame = pd.DataFrame({"day": HOURLY.index.date, "at": HOURLY.index.time, "p": prices.round(3)})
    path = tmp_path / "prices.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Prices"]}).to_excel(book, sheet_name="Notes")
        frame.to_excel(book, sheet_name="DE", index=False, startrow=3, startcol=1)
    np.testing.assert_array_equal(read_prices(path).to_numpy().ravel(), frame["p"])

    with pd.ExcelWriter(path, mode="a") as book:
        HOURLY.rename("price").to_excel(book, sheet_name="FR")
    with pytest.raises(ValueError, match="--sheet: 'DE', 'FR'"):
        read_prices(path)
    np.testing.assert_array_equal(read_prices(path, sheet="FR").to_numpy().ravel(), HOURLY)


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("price_eur_per_mwh", "EUR/MWh"),
        ("PRICE_EUR_PER_MWH", "EUR/MWh"),
        ("Preis (ct/kWh)", "cents/kWh"),
        ("Unit rate (p/kWh)", "GBP cents/kWh"),
        ("LBMP ($/MWHr)", "$/MWh"),
        ("Price (EUR/MWhe)", "EUR/MWh"),
        ("NOK_per_kWh", "NOK/kWh"),
        ("øre/kWh", "kr cents/kWh"),
        ("Price (c€/kWh)", "EUR cents/kWh"),
        ("Price (PHP/kWh)", "PHP/kWh"),
        ("SpotPriceEUR", "EUR"),
        ("price", ""),
    ],
)
def test_units_in_names(tmp_path, name, unit):
    path = write(tmp_path, [f"time,{name}", *lines(HOURLY, lambda t, p: f"{t},{p}")])
    assert read_prices(path).attrs["unit"] == unit
