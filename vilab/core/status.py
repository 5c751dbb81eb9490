"""How a solve can end."""

from enum import StrEnum


class Status(StrEnum):
    """How a solve ended. Each member equals its lower-case name, and carries `advice`."""

    CONVERGED = "converged"
    EMPTY_SET = "empty_set"
    NO_SOLUTION = "no_solution"
    STALLED = "stalled"
    DIVERGED = "diverged"
    NON_FINITE = "non_finite"
    ITERATION_LIMIT = "iteration_limit"
    TIME_LIMIT = "time_limit"
    INTERRUPTED = "interrupted"

    @property
    def advice(self) -> str:
        return _ADVICE[self]


_ADVICE = {
    Status.CONVERGED: "The point passed the stopping test.",
    Status.EMPTY_SET: "The set is empty. Relax one of the constraints that clash.",
    Status.NO_SOLUTION: "There is no solution. Bound the set, or regularise the operator.",
    Status.STALLED: (
        "The iterates stopped improving. Ask for a larger tol, try another x0, "
        "or check that the operator is monotone and its Jacobian right."
    ),
    Status.DIVERGED: (
        "The iterates grew without bound. There may be no solution; "
        "if you chose a method, shorten its step or check its assumptions."
    ),
    Status.NON_FINITE: (
        "The operator gave NaN or infinity. Bound the set to where it is defined, "
        "or pass an x0 there."
    ),
    Status.ITERATION_LIMIT: "Raise max_iter, or go on from this point with x0=solution.",
    Status.TIME_LIMIT: "Raise time_limit, or go on from this point with x0=solution.",
    Status.INTERRUPTED: "The solve was stopped. Go on from this point with x0=solution.",
}


class Halt(Exception):
    """Raised inside a method that knows why it cannot succeed. The driver reports it."""

    def __init__(self, status: Status, detail: str = "") -> None:
        super().__init__(detail)
        self.status, self.detail = status, detail
