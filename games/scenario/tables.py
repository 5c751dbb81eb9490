"""Reading the scenarios that users pass."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from games.core.signs import require_signs
from theory.columns import arranged, columns_named
from vilab.core.arrays import Array, as_floats
from vilab.core.errors import ModelError


def as_table(scenarios: Any, uncertainty: Sequence[Any], labels: Sequence[Any] = ()) -> Array:
    """An (M, p) array. Columns named like the symbols, or else like `labels`, go by their names."""
    table = _numbers(arranged(scenarios, uncertainty, labels), uncertainty)
    table = table[:, None] if table.ndim == 1 and len(uncertainty) <= 1 else table
    if table.ndim != 2 or len(uncertainty) not in (0, table.shape[1]):
        columns = f"a column for each of {list(uncertainty) or 'its entries'}"
        raise ModelError(f"scenarios has shape {table.shape}; give a row for each, and {columns}")
    return _signed(table, uncertainty)


def as_slot_table(
    scenarios: Any, uncertainty: Sequence[Any], slots: int, labels: Sequence[Any] = ()
) -> Array:
    """An (M, p, slots) array; its last axis has length 1 if no symbol differs by slot."""
    columns = columns_named(scenarios, uncertainty)
    if columns is None:
        table = _numbers(arranged(scenarios, labels), uncertainty)
        lone = len(uncertainty) == 1 and table.ndim < 3
        columns = [table] if lone or table.ndim < 2 else list(table.swapaxes(0, 1))
    parts = [_numbers(column, uncertainty) for column in columns]
    count = len(parts[0])
    shapes = (count,), (count, 1), (count, slots)
    if len(parts) != len(uncertainty) or any(part.shape not in shapes for part in parts):
        raise ModelError(
            f"the scenarios give arrays of shapes {[part.shape for part in parts[:4]]}; each of "
            f"{list(uncertainty)} needs (M,), or (M, {slots}) if it differs by slot. "
            "Pass them as {symbol: array}"
        )
    table = np.stack(np.broadcast_arrays(*(part.reshape(count, -1) for part in parts)), axis=1)
    for extremes in table.min(axis=2), table.max(axis=2):
        _signed(extremes, uncertainty)
    return table


def _numbers(scenarios: Any, uncertainty: Sequence[Any]) -> Array:
    if isinstance(scenarios, Mapping) and uncertainty:
        raise ModelError(f"scenarios has the keys {list(scenarios)}, not {list(uncertainty)}")
    try:
        table = np.atleast_1d(as_floats([] if scenarios is None else scenarios, "scenarios"))
    except ModelError as error:
        raise ModelError(
            re.sub(r"^scenarios\[(\d+)", r"in scenario \1, \g<0>", str(error))
        ) from None
    if not table.size:
        raise ModelError("there are no scenarios; give at least one")
    return table


def _signed(table: Array, uncertainty: Sequence[Any]) -> Array:
    for symbol, column in zip(uncertainty, table.T, strict=False):
        require_signs(symbol, column, "the uncertain", "scenario")
    return table
