"""The result of a solve."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from vilab.core.arrays import Vector
from vilab.core.status import Status
from vilab.driver.problem import VI
from vilab.newton.multipliers import labelled, recover


@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """Where a solve ended, and why.

    Attributes
    ----------
    x : array
        The solution or, if the solve failed, the best point found.
    status : Status
    residual : float
        The stopping test's measure at x. It has no units.
    iterations : int
    value : array
        F(x).
    row_multipliers : array or None
        The multipliers of the set's rows, in one vector, if the method gave them.
    detail : str
        What more is known about a failure.
    """

    x: Vector
    status: Status
    residual: float
    iterations: int
    value: Vector
    problem: VI = field(repr=False)
    row_multipliers: Vector | None = None
    detail: str = ""

    @property
    def converged(self) -> bool:
        return self.status is Status.CONVERGED

    @cached_property
    def multipliers(self) -> dict[str, Vector]:
        """The multipliers by constraint: "lower", "upper", and the name of each group of rows.

        They satisfy F(x) + Σ c′(x)ᵀ λ − lower + upper = 0. A set that has only a projection has none.
        """
        box, rows = self.problem.X.constraints, self.row_multipliers
        if box is None or self.problem.prox is not None:
            return {}
        rows = recover(box, self.x, self.value) if rows is None else rows
        return labelled(box, self.x, self.value, rows)

    @property
    def message(self) -> str:
        detail = f" ({self.detail})" if self.detail else ""
        return (
            f"{self.status.replace('_', ' ')} after {self.iterations} iterations, "
            f"residual {self.residual:.2g}{detail}. {self.status.advice}"
        )

    def __repr__(self) -> str:
        x = np.array2string(self.x, precision=6, threshold=12, separator=", ")
        return (
            f"Solution(status='{self.status}', x={x}, "
            f"residual={self.residual:.2g}, iterations={self.iterations})"
        )
