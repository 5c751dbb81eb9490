"""When each price of a table starts, however the table says so."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from games.files.cells import (
    UTC,
    is_date,
    is_missing,
    is_total,
    is_value,
    listing,
    says,
    tidy,
    words,
)
from games.files.days import clocks_may_change, lasting
from games.files.numbers import is_numeric, read_numbers
from games.files.tables import Table
from games.files.times import (
    DAY,
    Stamps,
    as_minutes,
    clock_of,
    has_dates,
    hhmm,
    local_minutes,
    read_clocks,
    read_stamps,
)
from vilab.core.arrays import Vector
from vilab.core.errors import ModelError

_END = r"end|ending|ends|ende|\w*endtime|to|until|bis|do|fin|slut|slutt|tot|he|settlementdate"
_HOUR = (
    r"\w*(hour|stunde|period|periode|periodo|interval|time|zeit)s?|hr|h|he|hora|heure|ora|uur|godzina"
    r"|hodina|timme|tunti|saat|slot|block|mtu|sp|tp|quarter|start|from|von|時刻\w*"
)
_CALENDAR = ("year|jahr|ano|annee", "month|monat|mes|mois", "day|tag|dia|jour")
_QUARTER = re.compile(r"H(\d\d?)Q([1-4])", re.I)
_NUMBERED = re.compile(r"(?:[^\W\d]+[ _.]*)?(\d{1,4})(?:\.0+)? ?[ab*]?", re.I)


@dataclass(frozen=True, eq=False)
class Timeline:
    """The local time of each row in minutes, the columns that gave it, and which clock it is."""

    minutes: Vector
    columns: list[str]
    clock: str


def dated_rows(table: Table) -> Table:
    """The table without its footnotes, headings and totals."""
    dates = [name for name in table.names if has_dates(table, name)]
    if not dates:
        footnote = np.array([not is_value(tidy(cell)) for cell in table.raw(table.names[0])])
        return table.keep(~footnote) if footnote.mean() < 0.1 else table
    name = max(dates, key=lambda name: len(table.sample(name)))
    column = table.raw(name)
    if 2 * (column == "").sum() > len(column):  # a date stands once, beside its first hour
        column[:] = column[np.maximum.accumulate(np.arange(len(column)) * (column != ""))]
    keep = np.array([cell[:1].isdigit() for cell in column])
    for row in np.flatnonzero(~keep):
        cell = tidy(column[row])
        keep[row] = is_date(cell) or (
            any(map(str.isdigit, cell))
            and not (is_total(cell) or cell[0] == "#")
            and sum(_NUMBERED.match(other.strip("- ")) is not None for other in table.cells[row])
            > 1
        )
    return table.keep(keep)


def slot_columns(table: Table) -> dict[str, str]:
    """For a table with one row a day, the columns of slots, each with its time or number."""
    labels = {}
    for name in table.names:
        label = re.sub(r"[(\[].*|\S*/[kM]Wh", "", name).strip()
        label = re.sub(r"^(?:[^\W\d]+[ _.]*)+", "", label)
        if not name.startswith("column ") and (
            _NUMBERED.fullmatch(label) or not np.isnan(clock_of(label)[0])
        ):
            labels[name] = label
    return labels if len(labels) >= 23 else {}


def read_timeline(
    table: Table, chosen: str | None, day_first: bool | None, timezone: str | None
) -> Timeline:
    """Find the columns that tell the time, and read them."""
    dated = [name for name in table.names if has_dates(table, name)]
    if chosen is not None:
        chosen = table.find(chosen, "--time-column")
    if dated:
        name, stamps = _main_stamps(
            table, [chosen] if chosen in dated else _likeliest(dated, table), day_first, timezone
        )
        used = dated
    else:
        used, stamps = _calendar(table)
        name = used[-1]

    if not np.nan_to_num(stamps.clock).any() or len(np.unique(stamps.clock)) < 3:
        hours = _hour_columns(table, used, None if chosen in used else chosen)
        name, used = hours[0], used + hours
        clock, offset, ending = _time_of_day(table, hours, stamps.date)
        stamps = Stamps(stamps.date, clock, np.fmax(offset, stamps.offset))
    else:
        ending = _marks_ends(name, stamps.clock)
    if np.isnan(stamps.date).any():
        raise table.fault(used[0], np.isnan(stamps.date), "is not a date")
    if ending:
        stamps = Stamps(stamps.date, stamps.minutes - stamps.date - _lengths(stamps), stamps.offset)
    if timezone is None:
        _check_offsets(table, name, stamps)
    return Timeline(local_minutes(stamps, timezone), used, _clock_name(stamps, timezone))


def _clock_name(stamps: Stamps, timezone: str | None) -> str:
    offsets = np.unique(stamps.offset[~np.isnan(stamps.offset)])
    if not offsets.size:
        return "local"
    shifts = (f"UTC{'+-'[int(x < 0)]}{hhmm(abs(x))}" if x else "UTC" for x in offsets)
    return timezone or " or ".join(shifts)


def _likeliest(dated: list[str], table: Table) -> list[str]:
    """The date columns that are not ends of periods, or times of publication."""
    starts = [name for name in dated if not says(name, _END)] or dated
    variety = {name: len(set(table.raw(name)[:5000])) for name in dated}
    most = max(variety.values())
    return [n for n in starts if 2 * variety[n] > most] or [max(dated, key=variety.__getitem__)]


def _main_stamps(
    table: Table, names: list[str], day_first: bool | None, timezone: str | None
) -> tuple[str, Stamps]:
    """Local time wins over UTC, unless a time zone is asked for."""
    read = {name: read_stamps(table, name, day_first) for name in names}
    wanted = [name for name in names if read[name].in_utc == (timezone is not None)] or names
    first = read[wanted[0]]
    for other in wanted[1:]:
        later = read[other].minutes - first.minutes
        unnamed_end = other.startswith("column ") and np.mean(later == _lengths(first)) > 0.9
        if np.nan_to_num(later).any() and not unnamed_end:
            raise ModelError(
                "several columns hold times; choose the one where each price starts with"
                f" --time-column: {listing(wanted)}"
            )
    return wanted[0], first


def _calendar(table: Table) -> tuple[list[str], Stamps]:
    """Dates from columns for the year, the month and the day."""
    found = [[n for n in table.names if re.fullmatch(part, words(n))] for part in _CALENDAR]
    years = table.sample(table.names[0]) if table.names[0] == "column 1" else []
    if years and len(table.names) > 4 and all(re.fullmatch(r"20\d\d", year) for year in years):
        found = [[name] for name in table.names[:3]]
    if not all(found):
        raise ModelError(
            "no column holds dates like 2024-01-31, 31.01.2024 or Jan 31, 2024; the columns are"
            f" {listing(table.names)}"
        )
    names = [names[0] for names in found]
    parts = zip(("year", "month", "day"), names, strict=True)
    frame = pd.DataFrame({part: read_numbers(table, name)[0] for part, name in parts})
    date = as_minutes(pd.DatetimeIndex(pd.to_datetime(frame, errors="coerce")))
    return names, Stamps(date, np.zeros(len(table)), np.full(len(table), np.nan))


def _hour_columns(table: Table, used: list[str], chosen: str | None) -> list[str]:
    """The column with the time of day, then any that divide the hour."""

    def tells_time(name: str) -> bool:
        cells = table.sample(name)
        clocks = sum(
            bool(re.search(r"\d ?[-:] ?\d|[ap]m$", c, re.I) or _QUARTER.fullmatch(c)) for c in cells
        )
        counts = sum(_NUMBERED.fullmatch(cell) is not None for cell in cells)
        named = says(name, _HOUR) or says(name, "min|minutes?") or name.startswith("column ")
        return len(set(cells)) > 1 and 2 * (clocks + counts * named) > len(cells)

    found = [name for name in table.names if name not in used and tells_time(name)]
    parts = [
        name
        for name in found
        if len(set(table.sample(name))) <= 12
        and is_numeric(table, name)
        and says(name, "min|minutes?|interval|quarter")
    ]
    main = [chosen] if chosen else [name for name in found if name not in parts]
    for pattern in (_END, UTC):
        main = [name for name in main if not says(name, pattern)] or main
    variety = {name: len(set(table.raw(name)[:5000])) for name in main}
    main = [name for name in main if 1.5 * variety[name] > max(variety.values())]
    if not main:
        raise ModelError(
            "the dates have no times of day: prices must be hourly or finer, with the time beside"
            " the date, in a column of its own (--time-column), or as a column for each slot"
        )
    if len(main) > 1 and not all(name.startswith("column ") for name in main):
        raise ModelError(f"choose the column of start times with --time-column: {listing(main)}")
    return [main[0], *parts[:1], *(name for name in found if name != main[0])]


def _time_of_day(table: Table, names: list[str], date: Vector) -> tuple[Vector, Vector, bool]:
    """Minutes after midnight, offsets from UTC, and whether the times mark ends of periods."""
    name = names[0]
    codes, cells = table.distinct(name)
    numbered = [_NUMBERED.fullmatch(cell) for cell in cells]
    blank = np.array([is_missing(cell) for cell in cells])
    if blank.any():
        raise table.fault(name, blank[codes], "is not a time of day")
    if not all(numbered) or max(int(match[1]) for match in numbered if match) > 300:
        cells = [cell.zfill(4) if all(numbered) else cell for cell in cells]  # 30 is 00:30
        cells = [
            _QUARTER.sub(lambda q: hhmm(60 * int(q[1]) + 15 * int(q[2]) - 75), c) for c in cells
        ]
        clock, offset = read_clocks(table, name, codes, cells)
        periods = any(re.search(r"\d ?- ?\d", cell) for cell in cells) and np.isnan(offset).all()
        if periods and clock.min() == 60 and clock.max() >= DAY:
            clock = clock - 60
        if says(name, UTC):
            offset = np.nan_to_num(offset)
        return clock, offset, not periods and _marks_ends(name, clock)

    number = np.array([int(match[1]) for match in numbered if match])[codes]
    if number.min() > 0 and number.max() < 24:
        raise ModelError(f"column {name!r} has neither an hour 0 nor an hour 24, so no whole day")
    number = number - (number.min() > 0)
    days, day = np.unique(date, return_inverse=True)
    count = np.zeros(len(days), dtype=int)
    np.maximum.at(count, day, number + 1)
    step = lasting(np.select([count <= 25, count <= 50, count <= 100], [60, 30, 15], 5), 2)
    clock = (number * step[day]).astype(float)
    # Periods are counted straight through a change of the clocks, early in the morning.
    extra = (count * step - DAY)[day]
    clock[(extra == -60) & clocks_may_change(date + 120) & (clock >= 120)] += 60
    clock[(extra == 60) & (clock >= 180)] -= 60
    if len(names) > 1 and (step == 60).all() and len(set(table.sample(names[1]))) <= 12:
        part = read_numbers(table, names[1])[0]
        minutes = says(names[1], "min|minutes?")
        clock += part - part.min() if minutes else (part - part.min()) * 60 / (np.ptp(part) + 1)
    return clock, np.full(len(table), 0 if says(name, UTC) else np.nan), False


def _marks_ends(name: str, clock: Vector) -> bool:
    return (says(name, _END) and not says(name, "start|from|von")) or bool(np.nanmax(clock) >= DAY)


def _lengths(stamps: Stamps) -> Vector:
    """How long the period that ends at each time is, judged by the times next to it."""
    times, index = np.unique(stamps.minutes, return_inverse=True)
    gaps = np.minimum(np.diff(times), 60)
    if len(gaps) < 4:
        return np.full(len(index), 60.0)
    return lasting(np.concatenate([gaps[:1], gaps]), 4)[index]


def _check_offsets(table: Table, name: str, stamps: Stamps) -> None:
    """Refuse offsets that are not those of one place, whose clocks change twice a year."""
    known = np.flatnonzero(~np.isnan(stamps.offset))
    order = known[np.argsort((stamps.minutes - stamps.offset)[known], kind="stable")]
    jumps = np.diff(stamps.offset[order])
    changes = order[1:][jumps != 0]
    if len(changes) and (
        np.ptp(stamps.offset[known]) > 60 or (np.diff(stamps.minutes[changes]) < 20 * DAY).any()
    ):
        problem = "has another offset than the row before; give --timezone, such as Europe/Berlin"
        raise table.fault(name, np.arange(len(table)) == changes[0], problem)
