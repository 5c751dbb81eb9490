"""The driver. Only it declares convergence, and it owns the limits."""

import time

import numpy as np

from vilab.core.arrays import Vector, largest
from vilab.core.status import Halt, Status
from vilab.driver.method import Method, Step
from vilab.driver.problem import VI
from vilab.driver.solution import Solution
from vilab.driver.stopping import StoppingTest
from vilab.driver.system import guarded
from vilab.newton.system import is_finite

MAX_ITER = 100_000
RUNAWAY = 1e30  # how many times larger than its first iterates a sequence may grow


def run(
    problem: VI,
    method: Method,
    start: Vector,
    tol: float = 1e-8,
    max_iter: int | None = None,
    time_limit: float | None = None,
) -> Solution:
    """Run `method` from `start` until an iterate passes the stopping test, or it cannot go on."""
    F = guarded(problem)
    test = StoppingTest(problem, F, start, tol)
    deadline = np.inf if time_limit is None else time.monotonic() + time_limit
    best, least, last = Step(start), np.inf, Step(start)
    iterations, due, size, tried_origin = 0, 0, largest(start), False

    def consider(step: Step) -> bool:
        nonlocal best, least
        value = F(step.x) if step.value is None else step.value
        if not (is_finite(step.x) and is_finite(value)):
            return False
        residual = test(step.x, value, step.multipliers)
        if residual < least:
            best, least = Step(step.x.copy(), value, step.multipliers), residual
        return True

    status, detail = Status.STALLED, ""
    with np.errstate(all="ignore"):
        try:
            for item in method(problem, start) if max_iter != 0 else ():
                iterations += 1
                last = item if isinstance(item, Step) else Step(item)
                if last.settled or (last.settled is None and iterations >= due):
                    due = iterations + min(1 + iterations // 8, 10)
                    if not consider(last):
                        status = Status.NON_FINITE
                        break
                    reached = largest(last.x)
                    size = max(size, reached) if iterations <= 3 or not size else size
                    if reached > RUNAWAY * size:
                        status = Status.DIVERGED
                        break
                    # No point near 0 is accurate relative to its own size, but 0 itself may be.
                    if least > tol and reached <= tol * size and not tried_origin:
                        tried_origin = True
                        if problem.X.contains(origin := np.zeros(len(start))):
                            consider(Step(origin))
                    if least <= tol:
                        break
                if iterations >= (MAX_ITER if max_iter is None else max_iter):
                    status = Status.ITERATION_LIMIT
                    break
                if time.monotonic() > deadline:
                    status = Status.TIME_LIMIT
                    break
        except Halt as halt:
            status, detail = halt.status, halt.detail
        except KeyboardInterrupt:
            status = Status.INTERRUPTED
        if max_iter == 0:
            status = Status.ITERATION_LIMIT
        if least > tol and status is not Status.EMPTY_SET:
            consider(last)
        value = F(best.x) if best.value is None else best.value
    if least <= tol:
        status, detail = Status.CONVERGED, ""
    return Solution(best.x, status, least, iterations, value, problem, best.multipliers, detail)
