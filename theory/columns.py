"""Tables of scenarios whose columns have names, which are then never read by position."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vilab.core.errors import ModelError


def labels_of(table: Any) -> list[Any]:
    """The column labels of a data frame or a mapping. Numbers are positions, and do not count."""
    labels = table if isinstance(table, Mapping) else getattr(table, "columns", ())
    return [] if all(isinstance(label, int | np.integer) for label in labels) else list(labels)


def columns_named(table: Any, names: Sequence[Any]) -> list[Any] | None:
    """The columns of `table` that have these names, in their order; None if it has none of them.

    Examples
    --------
    >>> columns_named({"day": [1, 2], "b": [5, 6], "a": [3, 4]}, ["a", "b"])
    [[3, 4], [5, 6]]
    """
    labels, wanted = labels_of(table), [str(name).strip() for name in names]
    found = [str(label).strip() for label in labels]
    if set(found).isdisjoint(wanted):
        return None
    for name in wanted:
        if found.count(name) != 1:
            raise ModelError(
                f"the scenarios have {found.count(name) or 'no'} columns named {name}, among "
                f"{found}; give one for each of {wanted}, or an array to match them by position"
            )
    return [table[labels[found.index(name)]] for name in wanted]


def arranged(table: Any, *orders: Sequence[Any]) -> Any:
    """`table` with its columns in the first of `orders` whose names it has, and else as it is."""
    for names in orders:
        if (columns := columns_named(table, names)) is not None:
            if len(shapes := {np.shape(column) for column in columns}) > 1:
                raise ModelError(f"the scenarios' columns differ in shape: {sorted(shapes)}")
            return np.column_stack(columns)
    return table
