"""A predictor-corrector interior-point method (Mehrotra, 1992) for monotone problems.

Each finite limit has a gap g and a multiplier z, and the products g z are driven to zero together.
Steps are written as relative changes, p = dg/g and q = dz/z. The method need only find which
limits are reached: the active-set method then finishes.
"""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from vilab.core.arrays import Vector
from vilab.linalg import Stack
from vilab.newton.active_set import active_set
from vilab.newton.limits import Limits
from vilab.newton.system import Point, System, is_finite
from vilab.newton.units import Units

import os

TUNE = dict(
    soft=1,
    lag=0,
    flux=0.03,
    first=1e-4,
    again=1e-2,
    tau=0.995,
    mu0=1.0,
    power=3,
    trace=0,
    patience=2,
    slackmin=0.1,
    k=1.5,
    ka=1.5,
    fl=0.1,
    cap=3,
    nb=1,
    smin=0.0,
    flmin=0.005,
)
TUNE.update(eval(os.environ.get("TUNE", "{}")))


class Iterate(NamedTuple):
    """v = (x, the rows' slack values), the multipliers, and how far they are from the conditions.

    `pull` is −push, `missed` is c(x) less the slack values, `error` is the size of both residuals
    and `mu` the mean of g z.
    """

    v: Vector
    multipliers: Vector
    gaps: Vector
    z: Vector
    value: Vector
    A: Stack
    pull: Vector
    missed: Vector
    error: float
    mu: float


class Direction(NamedTuple):
    dv: Vector
    dy: Vector
    p: Vector
    q: Vector


class Path:
    """The steps of the method on one system."""

    def __init__(self, system: System, units: Units, start: Point, scale: float) -> None:
        self.system, self.units, self.n = system, units, len(start.x)
        self.limits = limits = Limits(*system.constraints.limits)
        floor = units.floor(units.softness * TUNE["soft"])
        self.base, self.row_floor = floor.copy(), floor[self.n :]
        self.base[self.n :] = 1e-200
        self.base[limits.fixed] = np.inf
        self.weights = 1 / units.stiffness
        self.weights[limits.fixed] = 0
        v, value, mu = _start(system, units, start, scale)
        gaps = limits.gaps(v)
        z = mu / gaps
        self.first = self.at(v, -limits.added(np.zeros(len(v)), z)[self.n :], gaps, z, value)
        self.first_error = self.first.error + (mu * limits.count) ** 0.5

    def at(self, v: Vector, y: Vector, gaps: Vector, z: Vector, value: Vector) -> Iterate:
        box, n = self.system.constraints, self.n
        A, missed = box.gradients(v[:n]), box.values(v[:n]) - v[n:]
        pull = self.system.push(value, A, y)
        np.negative(pull, out=pull)
        left = self.limits.added(pull, z)
        left *= left
        error = left.dot(self.weights) + (missed * missed).dot(self.units.stiffness[n:])
        mu = gaps.dot(z) / max(len(z), 1)
        return Iterate(v, y, gaps, z, value, A, pull, missed, float(error) ** 0.5, float(mu))

    def progress(self, now: Iterate) -> float:
        """The share of the way that is left."""
        return max(now.mu / (self.first.mu or 1), 1e-3 * now.error / (self.first_error or 1))

    def direction(self, now: Iterate, careful: bool) -> Direction:
        """Newton's direction to products of σμ, with σ and a second-order term from a predictor."""
        limits, n, gaps, z = self.limits, self.n, now.gaps, now.z
        theta = limits.added(self.base, z / gaps)
        delta = 1 / theta[n:]
        J = self.system.linearize(now.v[:n], now.multipliers)
        solve = self.units.kkt.factor(J, theta[:n], now.A, delta + self.row_floor)

        def toward(rhs: Vector) -> tuple[Vector, Vector, Vector]:
            dx, dy = solve(rhs[:n], delta * rhs[n:] - now.missed)
            dv = np.concatenate([dx, delta * (rhs[n:] + dy)])
            return dv, dy, limits.apply(np.divide, dv, gaps)

        products = gaps * z
        if careful or not limits.count:
            target = 0.3 * now.mu / products
        else:
            p = toward(now.pull)[2]
            alpha = min(1, TUNE["ka"] / max(1e-9, -p.min(), 1 + p.max()))
            target = p + 1
            target *= p  # −p q, since the predictor has p + q = −1
            left = 1 - alpha - alpha**2 * products.dot(target) / (now.mu * limits.count)
            behind = TUNE["lag"] * (now.error / self.first_error - 1e-14) * (self.first.mu / now.mu)
            sigma = max(min(max(left, 0), 1) ** TUNE["power"], min(behind, 0.5))
            target += np.divide(sigma * now.mu, products, out=products)
        dv, dy, p = toward(limits.added(now.pull, target * z))
        target -= p
        target -= 1
        return Direction(dv, dy, p, target)

    def advance(self, now: Iterate, step: Direction, careful: bool) -> tuple[Iterate, float] | None:
        """The next iterate and the length of the step, or None if no step makes progress.

        Among thousands of limits, a few would hold back all the rest. So the step first goes
        further than they allow, and they alone are stopped short. If the residuals then fall
        behind μ, or F is not finite, the step is halved.
        """
        box, (dv, dy, p, q) = self.system.constraints, step
        longest = 1 / max(1e-9, -p.min(initial=0), -q.min(initial=0))
        safe = min(1.0, TUNE["tau"] * longest)
        alpha = safe if careful or safe > TUNE.get("safe", 0.9) else min(1.0, TUNE["k"] * longest)
        for _ in range(25):
            move, z = alpha * dv, alpha * q
            z += 1
            if alpha > safe:
                stopped = (p < (TUNE["fl"] - 1) / alpha).nonzero()[0]
                move[self.limits.owners[stopped]] = (TUNE["fl"] - 1) * now.gaps[stopped]
                np.maximum(z, TUNE["fl"], out=z)
            z *= now.z
            gaps = self.limits.apply(np.add, move, now.gaps)
            v = np.add(now.v, move, out=move)
            x = v[: self.n]
            np.minimum(np.maximum(x, box.lower, out=x), box.upper, out=x)
            new = self.at(v, now.multipliers + alpha * dy, gaps, z, self.system.F(x))
            near = TUNE["nb"] * self.first_error * (new.mu / (self.first.mu or 1) + 1e-13)
            exact = self.system.linear and alpha <= safe and new.error < np.inf
            if exact or new.error <= max((1 - 0.01 * alpha) * now.error, near):
                return new, alpha
            alpha = safe if alpha > safe else alpha / 2
        return None


def interior_point(system: System, units: Units, start: Point) -> Generator[Point, None, None]:
    """Yield the iterates, with those of the active-set method whenever it is worth a try.

    A start that is too large costs a few steps, but one that is too small makes them all short.
    So when the steps are short the method starts again, further from its limits.
    """
    scale = 1.0
    for attempt in range(4):
        cramped = yield from _follow(Path(system, units, start, scale), patient=attempt == 3)
        if not cramped:
            return
        scale *= TUNE.get("grow", 100)


def _follow(path: Path, patient: bool) -> Generator[Point, None, bool]:
    """Follow the path until it ends or stalls. Return True if it was given up for short steps."""
    now, due, careful, idle, pace = path.first, TUNE["first"], False, 0, 0.0
    reached = np.zeros(path.limits.count, dtype=bool)
    least_mu, least_error = now.mu, now.error
    for count in range(300):
        step = path.direction(now, careful)
        advanced = path.advance(now, step, careful) if is_finite(step.dv) else None
        if advanced is None:
            if careful:
                break
            careful = True
            continue
        now, alpha = advanced
        careful = alpha < TUNE.get("short", 0.02) and not careful
        progress, pace = path.progress(now), max(alpha, 0.75 * pace)
        if TUNE["trace"]:
            print(
                f"  ipm mu {now.mu / (path.first.mu or 1):.1e} err {now.error / path.first_error:.1e} alpha {alpha:.2f}"
            )
        if (
            not patient
            and progress > 1e-6
            and pace < (0.02 if count < 3 else TUNE.get("pace", 0.15))
            and path.limits.count
        ):
            return True
        idle = 0 if now.mu < 0.9 * least_mu or now.error < 0.9 * least_error else idle + 1
        least_mu, least_error = min(least_mu, now.mu), min(least_error, now.error)
        point = Point(now.v[: path.n], now.value, now.multipliers)
        before, reached = reached, step.p < step.q  # the gap falls faster than the multiplier
        steady = (
            progress <= due
            and np.count_nonzero(before != reached) <= TUNE["flux"] * len(reached) + 2
        )
        if steady or idle == 15:
            due = progress * TUNE["again"]
            sides = path.limits.sides(reached)
            yield from active_set(path.system, path.units, point, sides, TUNE["patience"])
        yield point._replace(settled=progress < 1e-10)
        if idle == 15 or now.mu < 1e-28 * path.first.mu:
            break
    return False


def _start(
    system: System, units: Units, start: Point, scale: float
) -> tuple[Vector, Vector, float]:
    """A point well inside the limits, F there, and a first value for the products g z."""
    box, n = system.constraints, len(start.x)
    lower, upper = box.limits
    length = scale * units.length
    margin = np.minimum(length, (upper - lower) / 2)
    x, value = start.x, start.value
    if not (box.bounded and x is box.center):
        room = margin[:n]
        if not system.affine:
            room = np.minimum(room, np.abs(x) / 10 + room / 100)
        x = np.minimum(np.maximum(x, box.lower + room), box.upper - room)
        value = system.F(x)
    room = margin[n:] * (TUNE["slackmin"] if box.bounded else 1)
    v = np.concatenate(
        [x, np.minimum(np.maximum(box.values(x), lower[n:] + room), upper[n:] - room)]
    )
    near = np.minimum(np.minimum(v - lower, upper - v), length)
    work = np.abs(value) * near[:n]
    mu = work.dot(work) / (work.sum() or 1)
    if not box.bounded or not mu:
        mu = max(mu, (units.stiffness * near).dot(near) / len(v))
    return v, value, TUNE["mu0"] * float(mu) * scale
