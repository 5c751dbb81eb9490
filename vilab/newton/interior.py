"""A predictor-corrector interior-point method (Mehrotra, 1992) for monotone problems.

Each finite limit has a gap g > 0 and a multiplier z > 0, and the products g z are driven to zero
together. Steps are written as relative changes, p = dg/g and q = dz/z. The method need only find
which limits are reached: the active-set method then finishes.
"""

import os
from collections.abc import Generator

import numpy as np

from vilab.core.arrays import Indices, Mask, Vector
from vilab.newton.active_set import Guess, active_set
from vilab.newton.system import Point, System, is_finite
from vilab.newton.units import Units

TUNE = dict(
    soft=1e-10,
    first=1e-5,
    again=1e-2,
    tau=0.995,
    mu0=1.0,
    power=3,
    trace=0,
    patience=1,
    slackmin=0.1,
)
TUNE.update(eval(os.environ.get("TUNE", "{}")))


class Limits:
    """The finite limits of v = (x, rows): the lower ones, then the upper ones."""

    def __init__(self, lower: Vector, upper: Vector) -> None:
        self.lower, self.upper, self.fixed = lower, upper, lower == upper
        self.low, self.split = _selector((lower > -np.inf) & ~self.fixed)
        self.high, count = _selector((upper < np.inf) & ~self.fixed)
        self.count = self.split + count

    def gaps(self, v: Vector) -> Vector:
        return np.concatenate(
            [v[self.low] - self.lower[self.low], self.upper[self.high] - v[self.high]]
        )

    def changes(self, dv: Vector, signed_gaps: Vector) -> Vector:
        """The relative change of each gap when v moves by dv."""
        p = np.empty(self.count)
        np.divide(dv[self.low], signed_gaps[: self.split], out=p[: self.split])
        np.divide(dv[self.high], signed_gaps[self.split :], out=p[self.split :])
        return p

    def add(self, out: Vector, values: Vector, upper: np.ufunc = np.add) -> Vector:
        """Add to each entry of `out` the values of its limits; `upper` may subtract them."""
        for at, part, ufunc in (
            (self.low, values[: self.split], np.add),
            (self.high, values[self.split :], upper),
        ):
            if isinstance(at, slice):
                ufunc(out[at], part, out=out[at])
            else:
                out[at] = ufunc(out[at], part)
        return out

    def guess(self, reached: Mask) -> Guess:
        low, high = np.zeros((2, len(self.lower)), dtype=bool)
        low[self.low], high[self.high] = reached[: self.split], reached[self.split :]
        return Guess(low, high & ~low)


def _selector(mask: Mask) -> tuple[slice | Indices, int]:
    """The true places, as a slice if they are consecutive, and how many there are."""
    at = mask.nonzero()[0]
    if len(at) and at[-1] - at[0] + 1 > len(at):
        return at, len(at)
    return (slice(at[0], at[-1] + 1) if len(at) else slice(0)), len(at)


def interior_point(system: System, units: Units, start: Point) -> Generator[Point, None, None]:
    """Yield the iterates, with those of the active-set method whenever it is worth a try."""
    box, n = system.constraints, len(start.x)
    limits = Limits(*box.limits)
    v, value, mu = _start(system, units, limits, start)
    if not is_finite(value):
        return
    # Upper gaps and their multipliers are kept negative, so that one formula serves both sides.
    gaps = limits.gaps(v)
    gaps[limits.split :] *= -1
    z = mu / gaps
    multipliers = -limits.add(np.zeros(len(v)), z)[n:]
    floor = units.floor(TUNE["soft"])
    base = np.concatenate([floor[:n], np.full(len(v) - n, 1e-200)])
    base[limits.fixed] = np.inf
    weights = np.where(limits.fixed, 0, 1 / units.stiffness)

    def measure(v: Vector, value: Vector, multipliers: Vector, z: Vector) -> tuple:
        A, missed = box.gradients(v[:n]), box.values(v[:n]) - v[n:]
        pull = np.negative(system.push(value, A, multipliers))
        error = limits.add(pull.copy(), z)
        return (
            A,
            pull,
            missed,
            float((error * weights).dot(error) + (missed * units.stiffness[n:]).dot(missed)) ** 0.5,
        )

    A, pull, missed, error = measure(v, value, multipliers, z)
    first_mu, first_error = mu, error + (mu * limits.count) ** 0.5
    due, careful, idle, best = TUNE["first"], False, 0, np.inf
    for _ in range(150):
        theta = limits.add(base.copy(), z / gaps)
        delta = 1 / theta[n:]
        solve = units.kkt.factor(
            system.linearize(v[:n], multipliers), theta[:n], A, delta + floor[n:]
        )

        def direction(rhs: Vector) -> tuple[Vector, Vector, Vector]:
            dx, dy = solve(rhs[:n], delta * rhs[n:] - missed)
            dv = np.concatenate([dx, delta * (rhs[n:] + dy)])
            return dv, dy, limits.changes(dv, gaps)

        dv, dy, p = direction(pull)
        q, alpha = p, 1.0
        if limits.count:
            products = gaps * z
            alpha = 1 / max(1, -p.min(), 1 + p.max())
            q = p + 1
            q *= p  # −p q of the predictor
            predicted = 1 - alpha - alpha**2 * products.dot(q) / (mu * limits.count)
            sigma = min(max(predicted, 0), 1) ** TUNE["power"]
            if careful:
                sigma, q = max(sigma, 0.3), np.zeros(limits.count)
            q += np.divide(sigma * mu, products, out=products)
            dv, dy, p = direction(limits.add(pull.copy(), q * z))
            q -= p
            q -= 1
            alpha = min(1.0, TUNE["tau"] / max(1e-9, -p.min(), -q.min()))
        if not (is_finite(dv) and is_finite(dy)):
            return
        for _ in range(25):
            trial = v + alpha * dv, multipliers + alpha * dy, z * (1 + alpha * q)
            trial_gaps = gaps * (1 + alpha * p)
            x = trial[0][:n]
            np.minimum(np.maximum(x, box.lower, out=x), box.upper, out=x)
            value = system.F(x)
            trial_mu = trial_gaps.dot(trial[2]) / max(limits.count, 1)
            measured = measure(trial[0], value, *trial[1:])
            allowed = max((1 - 0.01 * alpha) * error, first_error * (trial_mu / first_mu + 1e-13))
            if measured[-1] <= allowed or (system.linear and measured[-1] < np.inf):
                break
            alpha /= 2
        else:
            return
        (v, multipliers, z), gaps, mu = trial, trial_gaps, trial_mu
        A, pull, missed, error = measured
        careful = alpha < 0.1 and not careful
        progress = max(mu / first_mu, 1e-3 * error / first_error)
        if TUNE["trace"]:
            print(f"  ipm mu {mu / first_mu:.1e} err {error / first_error:.1e} alpha {alpha:.2f}")
        point = Point(v[:n], value, multipliers)
        idle, best = (0, progress) if progress < 0.9 * best else (idle + 1, best)
        if progress <= due or idle == 20:
            due = progress * TUNE["again"]
            yield from active_set(
                system, units, point, limits.guess(p < q), TUNE["patience"] + (progress < 1e-9)
            )
        yield point._replace(settled=progress < 1e-10)
        if idle >= 20 or (mu < 1e-30 * first_mu and (limits.count or idle)):
            return


def _start(
    system: System, units: Units, limits: Limits, start: Point
) -> tuple[Vector, Vector, float]:
    """A point well inside the limits, F there, and a first value for the products g z."""
    box, n = system.constraints, len(start.x)
    lower, upper = limits.lower, limits.upper
    margin = np.minimum(units.length, (upper - lower) / 2)
    x, value = start.x, start.value
    if not (box.bounded and x is box.center):
        room = (
            margin[:n]
            if system.affine
            else np.minimum(margin[:n], np.abs(x) / 10 + margin[:n] / 100)
        )
        x = np.minimum(np.maximum(x, box.lower + room), box.upper - room)
        value = system.F(x)
    rows, room = box.values(x), margin[n:] * (TUNE["slackmin"] if box.bounded else 1)
    v = np.concatenate([x, np.minimum(np.maximum(rows, lower[n:] + room), upper[n:] - room)])
    near = np.minimum(np.minimum(v - lower, upper - v), units.length)
    if box.bounded:
        mu = np.abs(value).dot(near[:n]) / n
    else:
        mu = max(np.abs(value).dot(near[:n]), (units.stiffness * near).dot(near) / len(v) * n) / n
    return v, value, TUNE["mu0"] * (mu or float((units.stiffness * units.length**2).mean()))
