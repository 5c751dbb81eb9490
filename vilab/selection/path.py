"""Selection along the Tikhonov path.

For a monotone F and a strongly convex φ, the solution x(ε) of F + ε∇φ tends to the solution that
minimises φ (Browder, 1966). No fixed ε gives it accurately: the bias is of order ε, and rounding is
of order 1/ε. So the path is followed for a few weights, and extrapolated to 0.
"""

import time
from dataclasses import replace

import numpy as np

from vilab.algorithms.inner import ENDED, factorable, subsolve
from vilab.algorithms.steps import natural_step
from vilab.core.arrays import Vector, largest
from vilab.core.status import Halt, Status
from vilab.driver import VI, Evaluations, Method, Solution, Step, View, run
from vilab.driver.scales import Ruler
from vilab.operators import WorstCase
from vilab.selection.isolation import inspect
from vilab.selection.limit import extrapolate, snapped
from vilab.selection.selector import Selector

LEVELS = 16
_STAY = Method("stay", lambda vi, x: iter(()))


def select(
    found: Solution, selector: Selector, tol: float, max_iter: int | None, deadline: float
) -> Solution:
    """The selected solution of a monotone problem, of which `found` is any solution.

    The result is "converged" only if it passes the stopping test and the path has settled on it.
    """
    problem = found.problem
    with np.errstate(all="ignore"):
        if factorable(problem):
            unique, stiffness = inspect(found)
        else:
            unique = False
            stiffness = np.full(problem.dim, 1 / natural_step(View(problem), found.x))
        if unique and found.converged:
            return found
        path = _Path(found, selector, stiffness, tol, max_iter, deadline)
        try:
            result = path.follow()
        except Halt as halt:
            result = replace(path.best, status=halt.status, detail=halt.detail)
    spent = {"iterations": path.iterations, "evaluations": path.evaluations}
    return replace(result, history=found.history, **spent)  # type: ignore[arg-type]


class _Path:
    def __init__(
        self,
        found: Solution,
        selector: Selector,
        stiffness: Vector,
        tol: float,
        max_iter: int | None,
        deadline: float,
    ) -> None:
        self.problem, self.selector, self.best = found.problem, selector, found
        self.tol, self.max_iter, self.deadline = tol, max_iter, deadline
        self.iterations, self.evaluations = found.iterations, found.evaluations
        self.ruler = Ruler(self.problem, self.problem.F)
        typical = np.array([np.median(part) for part in np.split(stiffness, self.ruler.starts[1:])])
        # Newton's method minds neither a small weight nor a long way; a first-order method does.
        exact = factorable(self.problem)
        first, self.ratio = (1e-5, 10.0) if exact else (1e-2, 4.0)
        weights = first * typical.repeat(self.ruler.sizes)
        cut = self.ruler.starts[-1]
        split = selector.gradient is None and _splits(self.problem, cut)
        for part in np.split(weights, [cut] if split else []):
            part[:] = max(part.min(), 1e-2 * part.max())
        self.weights = weights / selector.slope(found.x)
        self.goal = (10 if exact else 30) * min(max(tol, 1e-10), 1e-6)

    def follow(self) -> Solution:
        problem, point = self.problem, Step(self.best.x, None, self.best.row_multipliers)
        points: list[Vector] = []
        size, errors = np.abs(self.selector.center), [np.inf]
        fallback: tuple[Vector, Vector, Vector] | None = None
        for level in range(LEVELS):
            F = self.selector.added(problem.F, self.weights / self.ratio**level)
            point = self._solve(VI(F, problem.X, problem.prox), point)
            rows = () if point.multipliers is None else point.multipliers
            if points and len(points[0]) != problem.dim + len(rows):
                points = []
            points.append(np.concatenate([point.x, rows]))
            size = np.maximum(size, np.abs(point.x))
            floor = np.minimum(1e-2 * size.max(), self.ruler.most(problem.X.bounds().extent))
            length = np.maximum(self.ruler.most(np.abs(point.x)), floor) + 1e-300
            limit, error = extrapolate(points, self.ratio, length)
            if error <= self.goal:
                if result := self._confirmed(limit, points[-1], length):
                    return result
            elif error < min(errors):
                fallback = limit, points[-1], length
            errors.append(error)
            if min(errors) <= 10 * self.goal < errors[-1] and fallback:  # rounding has taken over
                if result := self._confirmed(*fallback):
                    return result
                errors, fallback = [np.inf], None
        raise Halt(Status.STALLED, "the path to the selected solution did not settle")

    def _confirmed(self, limit: Vector, last: Vector, length: Vector) -> Solution | None:
        """The limit as a solution, if it is one, or proximal steps make it one without going far.

        A proximal step never moves away from any solution, so it keeps the selection, which a
        plain solve would not.
        """
        problem, n, box = self.problem, self.problem.dim, self.problem.X.bounds()
        x = snapped(limit[:n], last[:n], [np.zeros(n), box.lower, box.upper], self.goal * length)
        rows = None
        if factorable(problem) and len(limit) == len(box.limits[0]):
            rows = limit[n:]
            rows = snapped(rows, last[n:], [np.zeros(len(rows))], np.full(len(rows), np.inf))
        x = problem.X.project(x) if rows is None else box.clip(x)
        point = Step(x, None, rows)
        for attempt in range(4):
            if attempt:
                F = problem.F.regularized(self.weights * self.selector.slope(x), point.x)
                point = self._solve(VI(F, problem.X, problem.prox), point)
            if largest((point.x - x) / length) > 10 * self.goal:
                return None
            tested = run(problem, _STAY, point.x, self.tol, 0, multipliers=point.multipliers)
            if tested.converged:
                return tested
        return None

    def _solve(self, subproblem: VI, start: Step) -> Step:
        if self.max_iter is not None and self.iterations >= self.max_iter:
            raise Halt(Status.ITERATION_LIMIT, "the selection was not finished")
        if (left := self.deadline - time.monotonic()) <= 0:
            raise Halt(Status.TIME_LIMIT, "the selection was not finished")
        found = subsolve(subproblem, start, 1e-13, left)
        self.iterations += found.iterations
        spent = zip(vars(self.evaluations).values(), vars(found.evaluations).values(), strict=True)
        self.evaluations = Evaluations(*map(sum, spent))
        if found.status in ENDED:
            raise Halt(found.status, "the selection was not finished")
        if found.residual > 1e-9:
            raise Halt(Status.STALLED, "a point on the path to the selected solution was not found")
        return Step(found.x, None, found.row_multipliers)


def _splits(problem: VI, cut: int) -> bool:
    """Whether the solutions are all pairs of an x and a y, from a set for each; y starts at `cut`.

    That holds for a worst case with a potential, or whose x is unique. The nearest x and the
    nearest y can then be found at once with a weight for each, in its own units.
    """
    T, X = problem.F, problem.X
    if not isinstance(T, WorstCase) or problem.prox is not None or cut != T.parts[0].dim:
        return False
    return T.parts[0].is_gradient or T.regularity(X.shadow(slice(0, cut))).strict
