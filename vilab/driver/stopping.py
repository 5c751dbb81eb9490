"""The stopping test, applied to whatever a method yields."""

from collections.abc import Callable

import numpy as np

from vilab.core.arrays import EPS, Vector, largest
from vilab.driver.problem import VI
from vilab.newton.residual import TINY, Gauge


class StoppingTest:
    """The residual of iterates of one problem; `vilab.newton.residual` defines it.

    Without multipliers it goes through the projection, whose geometry gives all variables one
    length. Forces take two evaluations of F, so they are measured anew only now and then, and
    always before a point is passed.
    """

    def __init__(
        self, problem: VI, F: Callable[[Vector], Vector], start: Vector, tol: float
    ) -> None:
        self.problem, self.tol = problem, tol
        box = problem.X.bounds()
        self.gauge = Gauge(F, box, box.clip(np.zeros(len(start))) if problem.F.is_affine else start)
        self._separable = problem.X.constraints is not None and not box.rows and not problem.prox
        self._steps: Vector | float | None = None
        self._tests = 0

    def __call__(self, x: Vector, value: Vector, multipliers: Vector | None) -> float:
        if multipliers is not None:
            return self.gauge.with_multipliers(x, value, multipliers)
        self._tests += 1
        stale = self._steps is not None and self._tests & (self._tests - 1)
        if stale and (residual := self._natural(x, value)) > self.tol:
            return residual
        length = largest(x) or TINY**0.5
        force = self.gauge.forces(x, value, length)[0]
        self._steps = length / (force if self._separable else max(force.min(), 1e-3 * force.max()))
        return self._natural(x, value)

    def _natural(self, x: Vector, value: Vector) -> float:
        moved = x - self.problem.backward(x - self._steps * value, self._steps)  # type: ignore[arg-type,operator]
        return max(largest(moved) / (largest(x) or TINY**0.5), EPS)
