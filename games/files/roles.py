"""Which column of a fleet's table holds what."""

import re
from collections.abc import Mapping

from games.files.cells import UTC, is_value, listing, says, words
from games.files.numbers import is_numeric
from games.files.tables import Table
from games.files.times import has_dates
from vilab.core.errors import ModelError

_PLURAL = "vehicles|cars|vans|buses|trucks|evs|fahrzeuge"
# The words that mark each column, the surest first.
_ROLES = {
    "arrival": (
        r"arriv\w*|ankunft\w*|ankomst\w*|plug ?in|plugged in|connect(ion|ed)?"
        r"|returns?|back|ruckkehr",
        r"start\w*|begin\w*|from|von|in",
    ),
    "departure": (
        r"depart\w*|abfahrt\w*|avreise|leav\w*|plug ?out|unplug\w*|disconnect\w*",
        r"end|ended|ende|endtime|stop\w*|finish\w*|until|to|bis|out",
    ),
    "energy": (r"[km]?wh", r"energ\w*|need\w*|demand|bedarf|consum\w*"),
    "power": (r"[km]?w", r"power|leistung|effekt|puissance"),
    "count": (r"count|quantity|qty|anzahl", _PLURAL + "|^number$"),
    "name": (
        r"name|fahrzeug|vehicle|car|ev|van|bus|truck|plate|registration|vin",
        r"user|driver|customer|card|rfid|tag",
        r"id|label",
    ),
}
_AWAY = r"shifts?|routes?|trips?|tours?|duty|schicht\w*|driving|work\w*"
_NOT = {
    "arrival": "so ?c|%|[km]?wh?",
    "departure": "so ?c|%|[km]?wh?",
    "energy": (
        r"batter\w*|akku\w*|capacity|kapazitat|size|price|cost|per(?! day| night| vehicle)|meter"
        r"|\d*km|miles?|%|percent|so ?c|week(ly)?|month(ly)?|year(ly)?|annual"
    ),
    "count": "sessions?|ports?|phases?",
    "power": "average|avg|mean|a|amps?|amperes?|hp|ps",
    "name": "type|model|make|class|session|transaction|station|site|garage|location",
}


def find_columns(table: Table, given: Mapping[str, str]) -> dict[str, str]:
    """The column for each part of a fleet. The name, the power and the count may have none."""
    for role in given.keys() - _ROLES.keys():
        raise ModelError(f"{role!r} is not a part of a fleet; those are {listing(_ROLES)}")
    roles = {role: table.find(name, "--fleet-column") for role, name in given.items()}
    for role, patterns in _ROLES.items():
        free = [n for n in table.names if n not in roles.values() and not says(n, _NOT[role])]
        if role in ("energy", "power", "count"):
            free = [name for name in free if is_numeric(table, name) or not table.sample(name)]
        found = next(filter(None, ([n for n in free if says(n, p)] for p in patterns)), [])
        if role in ("arrival", "departure"):
            found = _fullest_times(table, found, free, patterns)
        elif role == "count" and has_dates(table, roles["arrival"]):
            found = []
        elif role == "count" and role not in roles:
            found = [name for name in found if _counts_vehicles(table, name, roles)]
        elif role == "name":
            found = _name_column(table, found, free, dated=has_dates(table, roles["arrival"]))
        if role in roles or (not found and role in ("name", "power", "count")):
            continue
        if len(found) != 1:
            problem = "several columns may hold" if found else "no column is named as"
            raise ModelError(
                f"{problem} the {role}; give --fleet-column {role}=NAME with one of"
                f" {listing(found or table.names)}"
            )
        if role in ("arrival", "departure") and _times_an_absence(found[0], patterns):
            raise ModelError(
                f"{found[0]!r} may be about the time away from the charger; give --fleet-column"
                " arrival=NAME for plugging in, and --fleet-column departure=NAME for leaving"
            )
        roles[role] = found[0]
    return roles


def _counts_vehicles(table: Table, name: str, roles: dict[str, str]) -> bool:
    """Whether a column counts vehicles. One called just "Vehicles" or "Number" may name them."""
    if not re.fullmatch(f"{_PLURAL}|number", words(name)):
        return True
    cells = table.distinct(name)[1]
    numbers = {int(cell) for cell in cells if cell.isdecimal()}
    if len(numbers) == len(table) and (len(table) > 9 or max(numbers) == len(table)):
        return False
    labelled = any(n not in roles.values() and not is_numeric(table, n) for n in table.names)
    if words(name) != "number" and labelled:
        return True
    raise ModelError(
        f"column {name!r} may count the vehicles or name them; give --fleet-column count=NAME or"
        " --fleet-column name=NAME"
    )


def _times_an_absence(name: str, patterns: tuple[str, ...]) -> bool:
    """Whether a column is the start or end of a shift, which is when charging ends or starts."""
    return says(name, _AWAY) and not says(name, patterns[0])


def _fullest_times(
    table: Table, found: list[str], free: list[str], patterns: tuple[str, ...]
) -> list[str]:
    """Of the columns named like a time, those with dates, or else those with times of day."""
    named = [name for name in free if says(name, "|".join(patterns))]
    for fits in (has_dates, lambda t, name: any(map(is_value, t.sample(name)))):
        for names in (found, named):
            if fitting := [name for name in names if fits(table, name)]:
                return [name for name in fitting if not says(name, UTC)] or fitting
    return found


def _name_column(table: Table, found: list[str], free: list[str], dated: bool) -> list[str]:
    variety = {name: len(set(table.raw(name))) for name in free}
    if not dated:
        found = found or [name for name in free if not is_numeric(table, name)]
    elif len(table) > 1:  # in a log, a bare "id" that never repeats counts sessions, not users
        found = [n for n in found if variety[n] < len(table) or words(n) not in ("id", "label")]
    return [max(found, key=variety.__getitem__)] if found else []
