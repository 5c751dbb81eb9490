"""Selection along the Tikhonov path.

For a monotone F and a strongly convex φ, the solution x(ε) of F + ε∇φ tends to the solution that
minimises φ (Browder, 1966). No fixed ε gives it accurately: the bias is of order ε, and rounding is
of order 1/ε. So the path is followed for a few weights and extrapolated to 0, and a
limit counts only if two weights agree on it and it passes the stopping test.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vilab.algorithms.inner import ENDED, factorable, subsolve
from vilab.algorithms.steps import natural_step
from vilab.core.arrays import Vector, largest
from vilab.core.status import Halt, Status
from vilab.driver import VI, Evaluations, Method, Solution, Step, View, run
from vilab.driver.scales import Ruler
from vilab.driver.system import guarded
from vilab.linalg import Zero
from vilab.operators import Affine, Operator
from vilab.selection.faces import overshoots, pulls_away
from vilab.selection.isolation import inspect
from vilab.selection.limit import extrapolate, last_moves, snapped
from vilab.selection.selector import Selector
from vilab.selection.weights import unit_weights

LEVELS = 28
FAIR = 10  # how far a limit may miss the goal, if smaller weights only do worse
HEAVIER = 1e3  # if rounding hides the path's end, it is followed again from this much higher up
REST = 2e-3  # this share of the way that a slow path has left counts as error
FAINT = 1e-1, 1e-4, 1e-7  # shares of the first weight, with which an isolated solution is tested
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
        unique = unique and found.converged
        if unique and problem.F.is_affine:
            return found
        path = _Path(found, selector, stiffness, tol, max_iter, deadline)
        try:
            result = found if unique and path.ends_at_found() else path.follow()
        except Halt as halt:
            result = replace(found, status=halt.status, detail=halt.detail)
    spent = {"iterations": path.iterations, "evaluations": path.evaluations}
    return replace(result, history=found.history, **spent)  # type: ignore[arg-type]


class _Limit(NamedTuple):
    """A guess z at the path's end, with multipliers, from the `last` point."""

    z: Vector
    error: float
    last: Vector
    length: Vector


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
        self.problem, self.selector, self.found = found.problem, selector, found
        self.tol, self.max_iter, self.deadline = tol, max_iter, deadline
        self.iterations, self.evaluations = found.iterations, found.evaluations
        self.ruler = Ruler(self.problem, guarded(self.problem))
        # Newton's method minds neither a small weight nor a long way; a first-order method does.
        exact = factorable(self.problem)
        first, self.ratio, self.depth = (1e-4, 10.0, 5) if exact else (1e-2, 4.0, 9)
        self.weights = first * unit_weights(found, selector, stiffness, self.ruler)
        self.goal = (10 if exact else 30) * min(max(tol, 1e-10), 1e-6)
        # A residual r leaves an error of r/ε along the flat directions.
        self.sharpness = self.first_tol = 1e-13 if exact else 0.03 * first * self.goal

    def ends_at_found(self) -> bool:
        """Whether the path leads back to the solution that was found.

        A regular Jacobian does not show that: at a kink, F may be flat on the other side.
        """
        x = self.found.x
        point = Step(x, None, self.found.row_multipliers)
        length = self.ruler.most(np.abs(x))
        length = np.where(length > 0, length, largest(x) or largest(self.selector.center) or 1.0)
        for share in FAINT:
            F = self.selector.added(self.problem.F, share * self.weights)
            if (ahead := self._solve(F, point)) is None:
                return False
            point = ahead
            if largest((point.x - x) / length) <= self.goal:
                return True
        return False

    def follow(self) -> Solution:
        """The end of the path, as a solution."""
        for weights in self.weights, HEAVIER * self.weights:
            if result := self._accepted(self._limits(weights)):
                return result
        raise Halt(
            Status.STALLED,
            "the path to the selected solution did not settle: "
            "F is too nearly flat to tell which directions are free",
        )

    def _accepted(self, limits: Iterator[_Limit | None]) -> Solution | None:
        """The first limit that meets the goal or, once rounding has set in, a fair one."""
        best = None
        for limit in limits:
            if limit is None:
                best = None
            elif limit.error <= self.goal:
                if result := self._confirmed(limit):
                    return result
            elif best is None or limit.error < best.error:
                best = limit
            elif best.error <= FAIR * self.goal:
                if result := self._confirmed(best):
                    return result
                best = None
        return self._confirmed(best) if best and best.error <= FAIR * self.goal else None

    def _limits(self, weights: Vector) -> Iterator[_Limit | None]:
        """Extrapolations, which are cheap; then, if none will do, the ends found face by face.

        None voids the limits so far: the path may yet turn away from them.
        """
        point = Step(self.found.x, None, self.found.row_multipliers)
        size, extent = abs(self.selector.center), self.ruler.most(self.problem.X.bounds().extent)
        points: list[Vector] = []
        visited: list[tuple[Operator, Step, Vector]] = []
        guess, doubt, slow = point.x, np.inf, False
        for level in range(LEVELS):
            F = self.selector.added(self.problem.F, weights / self.ratio**level)
            self.sharpness = max(1e-13, self.first_tol / self.ratio**level)
            if (ahead := self._solve(F, point)) is None:
                break
            point, last = ahead, _joined(ahead)
            points = [*(p for p in points if len(p) == len(last)), last]
            size = np.maximum(size, np.abs(point.x))
            floor = np.minimum(1e-2 * size.max(), extent)
            length = np.maximum(self.ruler.most(np.abs(point.x)), floor) + 1e-300
            z, error, root = extrapolate(points, self.ratio, length)
            then, move = last_moves(points, length)
            # Deeper down, rounding freezes or scatters the path, unless F fades with the weight.
            most = 3 * self.ratio if slow or root > 1 else 0.7  # a slow path speeds up as it turns
            regular = then / (3 * self.ratio) < move < most * then
            if level > self.depth and (self.problem.F.is_affine or not regular):
                break
            previous, guess = guess, z[: len(length)]
            twice, doubt = max(doubt, error) <= self.goal, error
            sound = error > FAIR * self.goal or not self._leaves_face(z, error, length)
            if root > 1 and error <= FAIR * self.goal:  # is a root of ε really what moves it?
                slow = slow or move > max(then / self.ratio**0.75, 10 * error)
            if slow:  # a worse limit may be a turn of the path, not rounding: none is just fair
                drift, rest = np.abs(guess - previous), np.abs(guess - point.x)
                error = max(error, largest(np.maximum(drift, REST * rest) / length))
                sound = sound and twice and root > 1 and error <= self.goal
            yield _Limit(z, error, last, length) if sound else None
            visited.append((F, point, length))
        earlier = None
        deep = visited[: self.depth + 1][min(2, max(len(visited) - 3, 0)) :]
        for F, point, length in deep if self.problem.prox is None and not slow else ():
            before, earlier = earlier, self._unbiased(F, point, length)
            if before is not None and earlier is not None:
                error = largest((earlier.x - before.x) / length)
                yield _Limit(_joined(before), 2 * error, _joined(point), length)

    def _leaves_face(self, z: Vector, error: float, length: Vector) -> bool:
        problem, box, n = self.problem, self.problem.X.bounds(), len(length)
        if problem.F.is_affine or not factorable(problem) or len(z) != len(box.limits[0]):
            return False
        x, within = z[:n], max(error, 1e-13) * length
        return overshoots(problem, x, within) or pulls_away(problem, box.clip(x), z[n:], within)

    def _unbiased(self, F: Operator, point: Step, length: Vector) -> Step | None:
        """The end of the path, if it stays on the face that it is on at this point of it.

        Adding up the values of the operator cancels the bias, as in the method of multipliers.
        That takes a weight below the least curvature, where extrapolation takes one far below.
        """
        total, last = np.zeros(F.dim), np.inf
        for _ in range(15):
            total = total + self.problem.F(point.x)
            if (ahead := self._solve(F + Affine(Zero(F.dim), total), point)) is None:
                break
            before, point = point, ahead
            move = largest((point.x - before.x) / length)
            slow = move > 0.6 * last
            if move <= self.goal * (2 if slow else 0.3):
                if point.multipliers is None or before.multipliers is None:
                    return Step(point.x)
                return Step(point.x, None, point.multipliers - before.multipliers)
            if slow:
                break
            last = move
        return None

    def _confirmed(self, guess: _Limit) -> Solution | None:
        """The limit as a solution, if it is one, or proximal steps make it one without going far.

        A proximal step never moves away from any solution, so it keeps the selection, which a
        plain solve would not.
        """
        problem, n, box = self.problem, self.problem.dim, self.problem.X.bounds()
        limit, _, last, length = guess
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
                if (ahead := self._solve(F, point)) is None:
                    return None
                point = ahead
            if largest((point.x - x) / length) > FAIR * self.goal:
                return None
            tested = run(problem, _STAY, point.x, self.tol, 0, multipliers=point.multipliers)
            if tested.converged:
                return tested
        return None

    def _solve(self, F: Operator, start: Step) -> Step | None:
        """The solution for this operator, if it is found. A limit that runs out raises `Halt`."""
        if self.max_iter is not None and self.iterations >= self.max_iter:
            raise Halt(Status.ITERATION_LIMIT, "the selection was not finished")
        if (left := self.deadline - time.monotonic()) <= 0:
            raise Halt(Status.TIME_LIMIT, "the selection was not finished")
        found = subsolve(VI(F, self.problem.X, self.problem.prox), start, self.sharpness, left)
        self.iterations += found.iterations
        spent = zip(vars(self.evaluations).values(), vars(found.evaluations).values(), strict=True)
        self.evaluations = Evaluations(*map(sum, spent))
        if found.status in ENDED:
            raise Halt(found.status, "the selection was not finished")
        if found.residual > max(1e-9, self.sharpness):
            return None
        return Step(found.x, None, found.row_multipliers)


def _joined(point: Step) -> Vector:
    return point.x if point.multipliers is None else np.concatenate([point.x, point.multipliers])
