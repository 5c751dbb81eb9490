"""Price histories, as markets publish them and spreadsheets save them."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from games.files.cells import is_missing, listing, says, tidy, words
from games.files.days import SLOT_MINUTES, whole_days
from games.files.hours import slot_columns
from games.files.numbers import is_numeric, read_numbers
from games.files.tables import FilePath, Table, naming, read_table
from games.files.timeline import Timeline, dated_rows, read_timeline
from games.files.times import DAY, as_day, as_times
from games.files.units import PriceUnit
from vilab.core.arrays import Indices, Vector, as_count
from vilab.core.errors import ModelError

_PRICE = r"\w*(price|preis|pris|prix|precio|prezzo|prijs)\w*|cena|hinta|lmp|lbmp|rrp|spp|mcp|pun"
_OTHER = (
    r"[kmg]wh?|\w*(load|demand|volume|volumen|menge|quantity|consumption|generation)|temp\w*"
    r"|%"
)
_COUNTER = (
    r"\w*id|index|no|nr|number|row|flag|year|month|week|weekday|day|hour|hr|period|interval"
    r"|quarter|sequence|version|resolution|pos|group"
)


@dataclass(frozen=True, eq=False)
class _Series:
    minutes: Indices
    prices: Vector
    rows: Indices
    about: dict[str, Any]


def read_prices(
    path: FilePath,
    column: str | None = None,
    where: Mapping[str, object] | None = None,
    *,
    day_start: int = 0,
    since: str | date | None = None,
    until: str | date | None = None,
    slot_minutes: int | None = None,
    timezone: str | None = None,
    time_column: str | None = None,
    times_end: bool | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a price history as whole days by slots, oldest first, in the file's unit.

    Parameters
    ----------
    path : path
        A CSV file or a workbook.
    column : str, optional
        The column of prices: its name, or words that only its name has.
    where : mapping, optional
        The rows to keep, such as ``{"PriceArea": "DK1"}``.
    day_start : int
        The hour at which a day starts. A day carries the date on which it starts.
    since, until : date or str, optional
        The first and the last day to keep.
    slot_minutes : int, optional
        The length of a slot; shorter periods are averaged. By default, the file's shortest.
    timezone : str, optional
        The clock on which to cut days, if the file gives offsets or names its own clock.
    time_column, times_end, day_first, decimal, sheet : optional
        The column of times, whether they mark the ends of periods, whether 01/02 is in February,
        the decimal mark and the sheet. Each is needed only if the file leaves it open.

    Returns
    -------
    pandas.DataFrame
        Its ``attrs`` hold the ``column``, its ``unit`` as far as the file states it, the
        ``clock``, the file's ``sha256``, and the days ``left_out``, by reason.

    Raises
    ------
    ModelError
        If the file is faulty or ambiguous. The message names the row, or lists the choices.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "prices.csv"
    >>> rows = [f"31.01.2024 {hour:02}:00;{hour},5" for hour in range(24)]
    >>> _ = path.write_text("\\n".join(["Zeit;Preis [EUR/MWh]", *rows]))
    >>> days = read_prices(path)
    >>> days.shape, days.attrs["unit"], float(days.loc["2024-01-31", "18:00"])
    ((1, 24), 'EUR/MWh', 18.5)
    """
    if as_count(day_start, "day_start", least=0) > 23:
        raise ModelError(f"day_start is {day_start}; it must be an hour from 0 to 23")
    if slot_minutes not in (None, *SLOT_MINUTES):
        raise ModelError(f"slot_minutes is {slot_minutes!r}; it must be one of {SLOT_MINUTES}")
    first = -np.inf if since is None else as_day(since, "since")
    last = np.inf if until is None else as_day(until, "until")
    with naming(path):
        series = _read(
            path, column, where, timezone, time_column, times_end, day_first, decimal, sheet
        )
        shifted = series.minutes - 60 * day_start
        keep = (shifted >= first) & (shifted < last + DAY)
        if not keep.any():
            span = as_times(np.array([series.minutes.min(), series.minutes.max()]))
            raise ModelError(
                "has no prices in the range of dates; it runs from"
                f" {span[0]:%Y-%m-%d} to {span[1]:%Y-%m-%d}"
            )
        days = whole_days(
            series.minutes[keep], series.prices[keep], series.rows[keep], day_start, slot_minutes
        )
    days.attrs |= series.about
    days.attrs["options"] |= {
        "day_start": day_start,
        "since": since and str(since),
        "until": until and str(until),
        "slot_minutes": slot_minutes,
    }
    return days


def read_price_series(
    path: FilePath,
    column: str | None = None,
    where: Mapping[str, object] | None = None,
    *,
    timezone: str | None = None,
    time_column: str | None = None,
    times_end: bool | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.Series:
    """Read every price of a history by its local start time, with NaN for blanks.

    Nothing is left out, so the hour that a clock change repeats appears twice. The parameters
    are those of `read_prices`.
    """
    with naming(path):
        series = _read(
            path, column, where, timezone, time_column, times_end, day_first, decimal, sheet
        )
    prices = pd.Series(series.prices, as_times(series.minutes), name=series.about["column"])
    prices.attrs = series.about
    return prices.sort_index(kind="stable")


def _read(
    path: FilePath,
    column: str | None,
    where: Mapping[str, object] | None,
    timezone: str | None,
    time_column: str | None,
    times_end: bool | None,
    day_first: bool | None,
    decimal: str | None,
    sheet: str | None,
) -> _Series:
    options = {
        "where": {str(name): str(value) for name, value in (where or {}).items()},
        "timezone": timezone,
        "time_column": time_column,
        "times_end": times_end,
        "day_first": day_first,
        "decimal": decimal,
        "sheet": sheet,
    }
    table = dated_rows(read_table(path, sheet))
    if not len(table):
        raise ModelError("has no rows with a date")
    for name, value in (where or {}).items():
        table = _filtered(table, table.find(str(name), "--where"), str(value))
    if slots := slot_columns(table):
        if column is not None:
            raise ModelError("has a column for each slot of the day, so --column does not apply")
        table, column, time_column = _melted(table, slots), "price", "slot"
    timeline = read_timeline(table, time_column, day_first, timezone, times_end)
    names = [table.find(column, "--column")] if column is not None else _priced(table, timeline)
    questions = [_zone_question(table, timeline, names)]
    if len(names) > 1:
        questions.append(
            f"has several columns of prices; choose one with --column: {listing(names)}"
        )
    if any(questions):
        raise ModelError(". It also ".join(filter(None, questions)))
    if names[0] in timeline.columns:
        raise ModelError(f"column {names[0]!r} holds times, not prices")

    prices, in_cells = read_numbers(table, names[0], decimal)
    minutes = np.round(timeline.minutes).astype(np.intp)
    if (odd := minutes % 5 != 0).any():
        problem = "does not start a period of 5, 15, 30 or 60 minutes"
        raise table.fault(timeline.columns[0], odd, problem)
    # A title may also mention MWh of volume.
    titles = re.findall(r".*(?:/|per |pro |je ) ?[km]wh.*", table.title, re.I)
    unit = PriceUnit.read(names[0], in_cells, *_stated_units(table), " ".join(titles))
    about = {
        "file": str(path),
        "sha256": table.sha256,
        "column": names[0],
        "unit": str(unit),
        "clock": timeline.clock,
        "options": options,
    }
    return _Series(minutes, prices, table.rows, about)


def _filtered(table: Table, name: str, wanted: str) -> Table:
    codes, cells = table.distinct(name)
    match = np.array([cell.casefold() == tidy(wanted).casefold() for cell in cells])
    if not match.any():
        raise ModelError(
            f"no row has {wanted!r} in column {name!r}; it has {listing(sorted(cells))}"
        )
    return table.keep(match[codes])


def _melted(table: Table, slots: dict[str, str]) -> Table:
    """A table with a row for each day, as one with a row for each price."""
    others = [
        name
        for name in table.names
        if name not in slots and not (is_numeric(table, name) and says(name, _PRICE))
    ]
    cells = np.column_stack(
        [
            *(np.repeat(table.raw(name), len(slots)) for name in others),
            np.tile(np.array(list(slots.values()), dtype=object), len(table)),
            np.column_stack([table.raw(name) for name in slots]).ravel(),
        ]
    )
    long = replace(
        table,
        names=[*(f"{n} " if n in ("slot", "price") else n for n in others), "slot", "price"],
        cells=cells,
        rows=np.repeat(table.rows, len(slots)),
        title="\n".join([next(iter(slots)), *others[:1], table.title]),
    )
    codes, prices = long.distinct("price")
    given = np.array([not is_missing(price) for price in prices])[codes]
    if not given.any():
        raise ModelError("has no prices: every slot is blank")
    return long.keep(given)


def _priced(table: Table, timeline: Timeline) -> list[str]:
    """The columns that may hold the prices: the numbers not named as something else."""
    numeric = [n for n in table.names if n not in timeline.columns and is_numeric(table, n)]
    if not numeric:
        raise ModelError(
            f"no column holds prices as numbers; the columns are {listing(table.names)}"
        )

    def priced(name: str) -> bool:
        unit = PriceUnit.read(name)
        per_energy = re.search(r"(/|per ) ?[km]wh", name, re.I)
        return says(name, _PRICE) or bool(unit.currency or unit.cents or per_energy)

    def counts(name: str) -> bool:
        named = name == "column 1" or says(name, _COUNTER)
        return named and all(re.fullmatch(r"\d+(\.0)?", cell) for cell in table.sample(name))

    numeric = [name for name in numeric if priced(name) or not counts(name)] or numeric
    if not any(map(priced, numeric)):
        if len(numeric) == 1 and says(numeric[0], "[kmg]w|load|demand|volume"):
            raise ModelError(f"{numeric[0]!r} is not named like a price; confirm it with --column")
        return numeric
    return [name for name in numeric if priced(name) or not says(name, _OTHER)]


def _zone_question(table: Table, timeline: Timeline, prices: list[str]) -> str:
    """What to ask if most times have several rows, which some column tells apart."""
    times = pd.factorize(timeline.minutes)[0]
    count = times.max() + 1
    if count > 0.95 * len(table):
        return ""
    splits = []
    for name in table.names:
        if name in timeline.columns or (name in prices and not says(name, "id|zone|area|node")):
            continue
        codes, cells = table.distinct(name)
        pairs = len(pd.unique(times * len(cells) + codes))
        if pairs > 1.04 * count and 20 * len(cells) <= len(table):
            splits.append((is_numeric(table, name), -pairs, name, sorted(cells)))
    if not splits:
        return ""
    *_, name, cells = min(splits)
    return (
        f"has rows for several values of {name!r}: {listing(cells)}; choose one, as in"
        f" --where {shlex.quote(f'{name}={cells[0]}')}"
    )


def _stated_units(table: Table) -> list[str]:
    """What columns such as "Unit" or "Currency" say, which must be the same in every row."""
    stated = []
    for name in table.names:
        if re.fullmatch(r"(price )?(units?|currency|einheit|wahrung|uom)( \w+)?", words(name)):
            codes, cells = table.distinct(name)
            units = list(dict.fromkeys(c.upper() for c in cells if not is_missing(c)))
            if len(units) > 1 and not is_numeric(table, name):
                other = np.array([cell.upper() == units[1] for cell in cells])[codes]
                raise table.fault(name, other, "is a second unit; choose one with --where")
            stated += units[:1]
    return stated
