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
        if self.constraints.linear:
            return J
        # Curves that follow one another, as in a product, make one block-diagonal term.
        blocks: list[Matrix] = []
        end = 0
        for rows, group in sorted(self.constraints.places, key=lambda place: place[1].start):
            if not isinstance(group.body, Matrix):
                if group.start < end:
                    J, blocks, end = add(J, padded(blocks, len(x) - end)), [], 0
                weights = np.maximum(multipliers[rows], 0)
                blocks += [Zero(group.start - end), group.body.hessian(x[group.columns], weights)]
                end = group.columns.stop
        return add(J, padded(blocks, len(x) - end))

    def regularized(self, weights: Vector, center: Vector) -> "System":
        """The system of F(x) + weights·(x − center)."""
        return replace(
            self,
            F=lambda x: self.F(x) + weights * (x - center),
            jacobian=lambda x: add(self.jacobian(x), Diagonal(weights)),
        )


def padded(blocks: list[Matrix], rest: int) -> Matrix:
    """The block-diagonal matrix of `blocks`, followed by zeros for `rest` more variables."""
    return block_diagonal([block for block in (*blocks, Zero(rest)) if block.shape[0]])


def is_finite(vector: Vector) -> bool:
    return math.isfinite(np.vdot(vector, vector)) or bool(np.isfinite(vector).all())
