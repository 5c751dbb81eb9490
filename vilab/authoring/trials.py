"""The conformance check for algorithms: small problems with known solutions."""

import warnings
from collections.abc import Iterator
from itertools import islice

import numpy as np

from vilab.authoring.report import Report
from vilab.core.arrays import Vector, largest
from vilab.core.errors import ModelError
from vilab.core.status import Status
from vilab.driver import L1, VI, AssumptionWarning, Method, Step, View
from vilab.driver.assumptions import broken
from vilab.operators import Affine, Function
from vilab.sets import Ball, Box, Product, Reals, Simplex
from vilab.solving import solve

Trial = tuple[str, VI, Vector, Vector]  # a name, the problem, the start and the solution
STEP_ADVICE = (
    " The problems of this check have a Lipschitz constant L between 0.9 and 1: "
    "give a fixed step that suits L = 1, not your own problem, or a larger max_iter."
)


def _trials() -> Iterator[Trial]:
    """Each has one solution, and a Lipschitz constant between 0.9 and 1."""
    M, x = np.array([[8, 2, 0], [2, 7, 1], [0, 1, 8]]) / 10, np.array([1.0, 0.5, 0.25])
    start, push, box = np.array([0.25, 0.75, 0.75]), np.array([-0.5, 0, 0]), Box(0, np.ones(3))
    yield "free", VI(Affine(M, -M @ x), Reals(3)), start, x
    yield "box", VI(Affine(M, push - M @ x), box), start, x
    yield "ball", VI(Affine(M, -x / 2 - M @ x), Ball(np.zeros(3), float(x @ x) ** 0.5)), start, x
    yield "simplex", VI(Affine(M, 1 - M @ x), Simplex(3, x.sum())), start, x
    yield "mixed", VI(Affine(M, -0.2 - M @ x), Reals(3), L1(0.2)), start, x
    curved = Function(lambda v: (v - x + np.tanh(v - x)) / 2 + push, 3)
    yield "nonlinear", VI(curved, box), start, x
    R = np.array([[0.0, 1], [-1, 0]])
    yield "rotation", VI(Affine(R, -R @ x[:2]), Reals(2)), start[:2], x[:2]
    pennies = Affine(np.kron(R, [[0.5, -0.5], [-0.5, 0.5]]))
    strategies = Product(Simplex(2), Simplex(2))
    yield "matrix game", VI(pennies, strategies), np.array([0.8, 0.2, 0.3, 0.7]), np.full(4, 0.5)


def check_algorithm(method: Method, tol: float = 2e-3, max_iter: int = 20_000) -> list[str]:
    """Run a method on small monotone problems, and compare its answers with the known ones.

    Their Lipschitz constants are between 0.9 and 1, so give a fixed step that suits L = 1. A method
    must solve each problem that meets its assumptions, or refuse it with `ModelError`. The check
    returns and raises as `check_operator` does.

    Examples
    --------
    >>> import vilab as vl
    >>> check_algorithm(vl.algorithms.mirror_prox())
    ['simplex', 'matrix game']
    """
    if not isinstance(method, Method):
        raise ModelError("check_algorithm takes a method with its settings, as solve does")
    report, refusal = Report(method), ""
    assumes = method.assumes
    for name, problem, start, known in _trials():
        if broken(problem, assumes) or (name == "matrix game" and _needs_curvature(assumes)):
            continue
        try:
            with warnings.catch_warnings(action="ignore", category=AssumptionWarning):
                found = solve(problem, method, start, tol, max_iter=max_iter, strict=False)
        except ModelError as error:
            refusal = str(error)
            continue
        slow = found.status is Status.ITERATION_LIMIT
        if report.expect(name, found.converged, found.message + STEP_ADVICE * slow):
            off = largest(found.x - known)
            report.expect(name, off <= 10 * tol, f"the answer is off by {off:.2g}")
        _check_steps(report, name, method, problem, start)
    if not (passed := report.close()):
        raise ModelError(f"{method!r} refused every problem: {refusal}")
    return passed


def _needs_curvature(assumes: tuple[str, ...]) -> bool:
    return "cocoercive" in assumes or "strongly monotone" in assumes


def _check_steps(report: Report, name: str, method: Method, problem: VI, start: Vector) -> None:
    """The value that a step passes on must be F at its own point."""
    with np.errstate(all="ignore"):
        for step in map(Step.of, islice(method(View(problem), problem.project(start)), 3)):
            if step.value is not None:
                true = problem.F(step.x)
                right = largest(step.value - true) <= 1e-9 * (1 + largest(true))
                report.expect(name, right, "Step.value is not F(Step.x)")
