"""The clock in which a file says that its times are written."""

import re
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from games.files.cells import UTC, says
from games.files.tables import Table
from vilab.core.errors import ModelError

# Each clock, the words that name it, and a place that keeps it.
_CLOCKS = {
    "CET": ("ces?t|mes?z", "Europe/Brussels"),
    "EET": ("ees?t|oes?z", "Europe/Athens"),
    "WET": ("wet", "Europe/Lisbon"),
    "UK time": ("bst", "Europe/London"),
    "EPT": ("ept", "America/New_York"),
    "CPT": ("cpt", "America/Chicago"),
}
# When a file was made, or a zone that is called by its offset in winter.
_UNSURE = re.compile(r"\d:\d\d|(utc|gmt) ?([+-] ?\d|standard)", re.I)


def stated_clock(table: Table, name: str) -> str:
    """The clock of a column: from its name, a column of time zones or the title; else empty."""
    zones = [other for other in table.names if says(other, r"time ?zone|zeitzone|tz")]
    cells = ["" if _UNSURE.search(cell) else cell for z in zones[:1] for cell in table.sample(z)]
    title = [line for line in table.title.splitlines() if not _UNSURE.search(line)]
    for texts in ([name], set(cells), title):
        if any(says(text, "local|lokal") for text in texts):
            return ""
        if clocks := {clock for text in texts if (clock := _clock_in(text))}:
            whole = texts is title or all(map(_clock_in, texts))
            return clocks.pop() if len(clocks) == 1 and whole else ""
    return ""


def time_zone(name: str) -> ZoneInfo:
    """The zone of a stated clock, or the one that a user names."""
    try:
        return ZoneInfo(_CLOCKS[name][1] if name in _CLOCKS else name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ModelError(f"{name!r} is not a time zone such as Europe/Berlin") from None


def _clock_in(text: str) -> str:
    named = (clock for clock, (pattern, _) in _CLOCKS.items() if says(text, pattern))
    return next(named, "UTC" if says(text, UTC) else "")
