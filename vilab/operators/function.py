"""Operators given as Python callables."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vilab.core.arrays import Vector, as_count, as_point
from vilab.core.errors import ModelError
from vilab.linalg import Matrix, as_matrix
from vilab.operators.base import Operator


class Function(Operator):
    """The operator x ↦ f(x), for a NumPy callable f.

    Parameters
    ----------
    f : callable
        Takes and returns a vector of `dim` entries.
    dim : int
    jacobian : callable, optional
        Returns an array, a sparse matrix or a `vilab.linalg.Matrix`. Without it, solvers take
        finite differences within the bounds.

    Examples
    --------
    >>> Function(np.exp, 2)([0, 0])
    array([1., 1.])
    """

    def __init__(
        self, f: Callable[[Vector], Any], dim: int, jacobian: Callable[[Vector], Any] | None = None
    ) -> None:
        if not callable(f) or not (jacobian is None or callable(jacobian)):
            raise ModelError("f and jacobian must be callables; for a matrix, use Affine")
        self.f, self.dim, self._jacobian = f, as_count(dim, "dim"), jacobian

    # Both directions are copied: f may change its argument, or return the same buffer again.
    def apply(self, x: Vector) -> Vector:
        value = np.array(self.f(x.copy()), ndmin=1)
        if value.shape != (self.dim,):
            raise ModelError(f"f returned shape {value.shape}; it must return {self.dim} entries")
        if value.dtype.kind == "c":
            return np.where(value.imag == 0, value.real, np.nan)
        return value.astype(float, copy=False)

    def jacobian(self, x: Vector) -> Matrix:
        if self._jacobian is None:
            return super().jacobian(x)
        matrix = as_matrix(self._jacobian(as_point(x, self.dim).copy()))
        if matrix.shape != (self.dim, self.dim):
            wanted = (self.dim, self.dim)
            raise ModelError(f"jacobian returned shape {matrix.shape}; it must return {wanted}")
        return matrix

    @property
    def has_jacobian(self) -> bool:
        return self._jacobian is not None
