"""The KKT conditions of a variational inequality, as the kernel works on them.

With v = (x, c(x)) the variables and the rows' values, and λ the rows' multipliers, let
push = (F(x) + c′(x)ᵀλ, −λ). At a solution each entry of push is zero, or presses its entry of v
against a limit: positive at a lower one, negative at an upper one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vilab.core.arrays import Vector
from vilab.linalg import Diagonal, Matrix, Stack, Zero, add, block_diagonal
from vilab.newton.constraints import Constraints


class Point(NamedTuple):
    """An iterate. It is `settled` if the method believes it to be a solution."""

    x: Vector
    value: Vector
    multipliers: Vector
    settled: bool = False


@dataclass(frozen=True)
class System:
    """A map F, which is only ever called within the bounds, over a set of constraints."""

    F: Callable[[Vector], Vector]
    jacobian: Callable[[Vector], Matrix]
    constraints: Constraints
    affine: bool = False

    @classmethod
    def of_matrix(cls, matrix: Matrix, offset: Vector, constraints: Constraints) -> "System":
        return cls(lambda x: matrix.matvec(x) + offset, lambda x: matrix, constraints, True)

    @cached_property
    def linear(self) -> bool:
        """Whether a Newton step is exact."""
        return self.affine and self.constraints.linear

    def push(self, value: Vector, A: Stack, multipliers: Vector) -> Vector:
        push = np.concatenate([value, -multipliers])
        return A.add_rmatvec(multipliers, push)

    def linearize(self, x: Vector, multipliers: Vector) -> Matrix:
        """The derivative of F(x) + c′(x)ᵀλ in x."""
        J = self.jacobian(x)
        for rows, group in () if self.constraints.linear else self.constraints.places:
            if not isinstance(group.body, Matrix):
                at = group.columns
                hessian = group.body.hessian(x[at], np.maximum(multipliers[rows], 0))
                blocks = Zero(at.start), hessian, Zero(len(x) - at.stop)
                J = add(J, block_diagonal([block for block in blocks if block.shape[0]]))
        return J

    def regularized(self, weights: Vector, center: Vector) -> "System":
        """The system of F(x) + weights·(x − center)."""
        return replace(
            self,
            F=lambda x: self.F(x) + weights * (x - center),
            jacobian=lambda x: add(self.jacobian(x), Diagonal(weights)),
        )


def is_finite(vector: Vector) -> bool:
    return math.isfinite(np.add.reduce(vector, axis=None))
