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


def require_signs(symbol: Any, values: Array, role: str, entry: str = "entry") -> None:
    for sign, holds in _SIGNS.items():
        if getattr(symbol, f"is_{sign}") and not holds(values, 0).all():
            k = int(holds(values, 0).argmin())
            where = f" in {entry} {k}" if values.ndim else ""
            raise ModelError(f"{role} {symbol} must be {sign}, but is {values.flat[k]:g}{where}")
