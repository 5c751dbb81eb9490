"""A problem in the raw form that the Newton kernel takes."""

from collections.abc import Callable

import numpy as np

from vilab.core.arrays import Vector
from vilab.core.differences import differences
from vilab.core.errors import ModelError
from vilab.driver.problem import VI
from vilab.driver.view import Counted, Evaluations
from vilab.linalg import Dense, Matrix, as_matrix
from vilab.newton.system import System


def guarded(problem: VI) -> Callable[[Vector], Vector]:
    """F, giving NaN where it raises for a point outside its domain, as `math.log` does."""
    F = problem.F
    return F.apply if isinstance(F, Counted) else Counted(F, Evaluations()).apply


def system_of(problem: VI) -> System:
    """The KKT conditions of a problem whose set has constraints."""
    F, box = guarded(problem), problem.X.constraints
    if box is None or problem.prox is not None:
        raise ModelError("Newton's method needs a set given by constraints, and no convex term")

    def jacobian(x: Vector) -> Matrix:
        if problem.F.has_jacobian:
            try:
                J = as_matrix(problem.F.jacobian(x))
            except ArithmeticError:
                J = Dense(np.full((1, 1), np.nan))
            # An infinite slope, as of √x at 0, gives way to a secant.
            if problem.F.is_affine or not isinstance(J, Dense) or np.isfinite(J.array.sum()):
                return J
        return Dense(differences(F, x, box.lower, box.upper))

    return System(F, jacobian, box, problem.F.is_affine)
