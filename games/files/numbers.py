"""Columns of numbers, with a decimal point or a decimal comma."""

import re

import numpy as np

from games.files.cells import is_missing
from games.files.tables import Table
from vilab.core.arrays import Vector
from vilab.core.errors import ModelError

LARGEST = 1e15  # no price, energy or count of milliseconds comes near it

_NUMBER = re.compile(
    r"(?P<open>\()?(?P<sign>[-+]?) ?(?P<before>[$€£¥]|[A-Z]{3} )? ?(?P<inner>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?)(?P<power>[eE][-+]?\d+)?(?P<minus>-?)"
    r" ?(?P<after>(?:[$€£¥¢]|[A-Z]{3}|ct?|p|kr|[øö]re|zł)?(?: ?/? ?(?i:[km]?wh?))?)(?(open)\))"
)
_STYLES = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+)(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?"),
}
_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}


def is_numeric(table: Table, name: str) -> bool:
    """Whether most cells of a column are numbers."""
    cells = table.sample(name)
    return 2 * sum(bool(_readings(cell)[0]) for cell in cells) > len(cells)


def read_numbers(table: Table, name: str, decimal: str | None = None) -> tuple[Vector, str]:
    """A column's numbers, NaN where one is missing, and the unit written in its cells, if any."""
    if decimal not in (None, ".", ","):
        raise ModelError(f"decimal is {decimal!r}; it must be '.' or ','")
    codes, cells = table.distinct(name)
    parsed = [_readings(cell) for cell in cells]
    readings = [ways for ways, _ in parsed]
    bad = [not ways and not is_missing(cell) for ways, cell in zip(readings, cells, strict=True)]
    if any(bad):
        raise table.fault(name, np.array(bad)[codes], "is not a number")
    units = list(dict.fromkeys(unit for _, unit in parsed if unit))
    if len(units) > 1:
        other = np.array([unit == units[1] for _, unit in parsed])[codes]
        raise table.fault(name, other, f"is not in {units[0]}, as earlier rows are")

    if decimal is not None:
        wrong = [bool(ways) and decimal not in ways for ways in readings]
        if any(wrong):
            problem = f"is not a number whose decimal mark is {decimal!r}"
            raise table.fault(name, np.array(wrong)[codes], problem)
    unclear = [len(ways) == 2 and ways["."] != ways[","] for ways in readings]
    if decimal is None and any(unclear):
        decimal = _decimal_mark(table, readings)
        if decimal is None:
            problem = "may have a decimal or a thousands mark; give --decimal . or --decimal ,"
            raise table.fault(name, np.array(unclear)[codes], problem)
    values = [ways.get(decimal or ".", ways.get(",", ways.get(".", np.nan))) for ways in readings]
    return np.array(values)[codes], "".join(units)


def _readings(cell: str) -> tuple[dict[str, float], str]:
    """What `cell` is worth under each decimal mark that fits it, and its unit.

    >>> _readings("1.234")[0], _readings("(1.234,5 €)")
    ({'.': 1.234, ',': 1234.0}, ({',': -1234.5}, '€'))
    """
    if not (parts := _NUMBER.fullmatch(cell)):
        return {}, ""
    bracket, sign, before, inner, digits, power, minus, after = parts.groups("")
    negative = "-" if bracket or sign == "-" or inner or minus else ""
    ways = {
        mark: value
        for mark, style in _STYLES.items()
        if style.fullmatch(digits)
        and abs(value := float(negative + digits.translate(_PLAIN[mark]) + power)) < LARGEST
    }
    if power and len(ways) == 2:  # a mantissa has no thousands
        ways = {"," if "," in digits else ".": ways["," if "," in digits else "."]}
    return ways, (before + after).strip()


def _decimal_mark(table: Table, column: list[dict[str, float]]) -> str | None:
    """The decimal mark that a column shows, or else the rest of the table."""
    marks = {mark for ways in column if len(ways) == 1 for mark in ways}
    if not marks:
        others = [_readings(cell)[0] for name in table.names for cell in table.sample(name)]
        marks = {mark for ways in others if len(ways) == 1 for mark in ways}
    points = all(abs(ways["."]) <= abs(ways[","]) for ways in column if len(ways) == 2)
    if not marks and table.separator == "," and points:
        return "."
    return marks.pop() if len(marks) == 1 else None
