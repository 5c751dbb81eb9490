"""The result of a solve."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from vilab.core.arrays import Vector
from vilab.core.status import Status
from vilab.driver.history import History
from vilab.driver.problem import VI
from vilab.driver.view import Evaluations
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
    evaluations : Evaluations
        How often the method called the operator, its Jacobian and the projection.
    history : History or None
        Each iteration's figures, if the solve was asked to keep them.
    """

    x: Vector
    status: Status
    residual: float
    iterations: int
    value: Vector
    problem: VI = field(repr=False)
    row_multipliers: Vector | None = None
    detail: str = ""
    evaluations: Evaluations = field(default_factory=Evaluations)
    history: History | None = None

    @property
    def converged(self) -> bool:
        return self.status is Status.CONVERGED

    @cached_property
    def multipliers(self) -> dict[str, Vector]:
        """The multipliers by constraint: "lower", "upper", and the name of each group of rows.

        They satisfy F(x) + Σ c′(x)ᵀ λ − lower + upper = 0. A mixed VI has none, nor has a set
        that has only a projection.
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
