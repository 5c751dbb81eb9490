"""Users' arrays as matrices, with the structure that they plainly have."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from vilab.core.arrays import as_floats
from vilab.core.errors import ModelError
from vilab.linalg.batched import Summation
from vilab.linalg.composite import Stack
from vilab.linalg.matrix import Dense, Diagonal, Matrix, Sparse

WIDE = 200  # below this many columns, structure is not worth looking for


def as_matrix(value: Any, name: str | None = None) -> Matrix:
    """Wrap an array or a SciPy sparse matrix.

    Given a `name`, also copy and check it, and see whether it is diagonal or sums the players.
    """
    if isinstance(value, Matrix):
        return value
    if sp.issparse(value):
        if name is None:
            return Sparse(value.astype(float, copy=False))
        entries = sp.coo_array(value)
        if np.iscomplexobj(entries.data) or entries.ndim != 2:
            raise ModelError(f"{name} must be a matrix of real numbers")
        for k in np.flatnonzero(~np.isfinite(entries.data))[:1]:
            place = f"{name}[{entries.row[k]}, {entries.col[k]}]"
            raise ModelError(f"{place} is {entries.data[k]}; it must be a finite number")
        array = sp.csr_array((entries.data.astype(float), entries.coords), entries.shape)
        return _structured(array) or Sparse(array)
    array = np.asarray(value, dtype=float) if name is None else as_floats(value, name)
    if array.ndim > 2:
        raise ModelError(f"{name or 'a matrix'} has shape {array.shape}; it must have two axes")
    array = np.atleast_2d(array)
    thin = name is not None and array.shape[1] >= WIDE and np.count_nonzero(array[:, :4]) <= 4
    return (_structured(sp.csr_array(array)) if thin else None) or Dense(array)


def _structured(array: sp.csr_array) -> Matrix | None:
    """The matrix as diagonal blocks side by side, with zeros to their right, if it is so."""
    rows, columns = array.shape
    if columns < WIDE or not 1 < rows <= columns or not 0 < array.nnz <= columns:
        return None
    entries = array.tocoo()
    count = int(entries.col.max()) // rows + 1
    if (entries.col % rows != entries.row).any() or count * rows > columns:
        return None
    weights = np.zeros(count * rows)
    weights[entries.col] = entries.data
    if rows == columns:
        return Diagonal(weights)
    if count < 3 or rows > 500:  # the sum would not be small
        return None
    total = Summation(count, rows, None if (weights == 1).all() else weights.reshape(count, rows))
    return total if count * rows == columns else Stack([(0, total)], columns)
