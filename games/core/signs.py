"""Values must have the sign that their symbol assumes, since proofs rely on it."""

from typing import Any

import numpy as np

from vilab.core.arrays import Array
from vilab.core.errors import ModelError

_SIGNS = {
    "positive": np.greater,
    "negative": np.less,
    "nonnegative": np.greater_equal,
    "nonpositive": np.less_equal,
}


def signs_of(symbol: Any) -> dict[str, bool]:
    """The assumptions of a symbol that `require_signs` checks, and so a proof may use."""
    return {sign: True for sign in _SIGNS if getattr(symbol, f"is_{sign}")}


def require_signs(symbol: Any, values: Array, role: str, entry: str = "entry") -> None:
    for sign in signs_of(symbol):
        if not (holds := _SIGNS[sign](values, 0)).all():
            k = int(holds.argmin())
            where = f" in {entry} {k}" if values.ndim else ""
            raise ModelError(f"{role} {symbol} must be {sign}, but is {values.flat[k]:g}{where}")
