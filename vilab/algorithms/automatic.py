"""The first-order method that needs no settings."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import numpy as np

from vilab.algorithms.acceleration import anderson
from vilab.algorithms.forward import extragradient
from vilab.algorithms.semismooth import semismooth_newton
from vilab.algorithms.splitting import split_newton, splits
from vilab.core.arrays import Vector, largest
from vilab.core.status import Halt, Status
from vilab.driver import VI, Method, Step, View, algorithm
from vilab.driver.scales import Ruler
from vilab.newton.residual import scatter
from vilab.newton.system import is_finite
from vilab.operators import Function
from vilab.sets import Projection

REVIEWS = 100, 400, 1600, 6400  # the iterations at which the units are measured
DIFFERENCED = 1000  # the most variables for which a Jacobian is worth finite differences
HEAD_START = 400  # iterations before Newton's method joins in
CALLS_A_TURN = 4  # it then gets this many calls of F for each iteration, which take about as long


@algorithm(assumes=("monotone",))
def first_order(vi: View, x: Vector, *, memory: int = 10, newton: bool = True) -> Iterator[Step]:
    """Adaptive extragradient under Anderson acceleration, for any monotone or mixed VI.

    It needs no constant and no Jacobian, evaluates F only within X, and backs away from points
    where F is not finite. If it is slow, it gives each factor of a product, and each variable of a
    box, a unit of its own. If it is still slow on fewer than 1,000 variables, it takes turns with
    `semismooth_newton`, unless `newton` is False. An L1 term on a box first goes to `split_newton`.
    """
    vi = vi if isinstance(vi, View) else View(vi)
    steps = _accelerated(vi, _usable(vi, vi.X.project(x)), memory)
    if newton and vi.dim < DIFFERENCED:
        yield from islice(steps, HEAD_START + vi.dim)
        yield (step := next(steps))
        if splits(vi):
            yield from split_newton(vi, step.x)
        spent = vi.counts.operator
        for leap in semismooth_newton()(vi, step.x):
            yield leap
            yield from islice(steps, (vi.counts.operator - spent) // CALLS_A_TURN)
            spent = vi.counts.operator
    yield from steps


def _accelerated(vi: View, x: Vector, memory: int) -> Iterator[Step]:
    method, units = anderson(extragradient(step="adaptive"), memory=memory), np.ones(len(x))
    iterates = method(vi, x)
    for k in count(1):
        step = next(iterates)
        yield step
        if k in REVIEWS and (better := _units(vi, step.x, step.value)) is not None:
            change = better / units
            if change.max() > 16 * change.min():
                units, iterates = better, _in_units(method, vi, step.x, better)


def _units(vi: View, x: Vector, value: Vector) -> Vector | None:
    """Powers of 2 in which the variables all do about the same work (Ruiz, 2001)."""
    ruler = Ruler(vi, vi.F)
    if len(ruler.sizes) == 1 and not ruler.separable[0]:
        return None
    length, swing = ruler.measure(x, value, largest(x) or 1.0)
    for sweep in range(4):
        length = np.where(ruler.separable, length, ruler.most(length))
        if sweep:
            swing = ruler.probe(x, value, length).swing
        work = length * np.where(ruler.separable, swing, ruler.most(swing))
        if not (live := work > 0).any():
            return None
        length = length * np.sqrt(np.where(live, np.median(work[live]) / work, 1)).clip(1e-2, 1e2)
    length = np.where(length > 0, length, length.max())
    return 2.0 ** np.round(np.log2(length / length.max()).clip(-100))


class _Rescaled(View):
    """A problem in the variables x/units. Powers of 2 keep every point exactly within X."""

    def __init__(self, vi: View, units: Vector) -> None:
        F = Function(lambda u: units * vi.F(units * u), vi.dim)
        super().__init__(VI(F, Projection(lambda u: vi.X.project(units * u) / units, vi.dim)))
        self.notes.update(outer=vi, units=units)

    def backward(self, x: Vector, step: Any) -> Vector:
        units = self.notes["units"]
        return self.notes["outer"].backward(units * x, step * units**2) / units


def _in_units(method: Method, vi: View, x: Vector, units: Vector) -> Iterator[Step]:
    for step in method(_Rescaled(vi, units), x / units):
        yield Step(units * step.x, step.value / units)


def _usable(vi: View, x: Vector) -> Vector:
    """x or, if F is not finite there, a point of X nearby where it is."""
    if is_finite(vi.F(x)):
        return x
    shake = (largest(x) or 1.0) * scatter(len(x))
    for share in 1, 1e-3, 1e3:
        ends = [vi.X.project(x + share * move) for move in (shake, -shake, np.abs(shake), -x)]
        for point in np.mean([x, *ends], axis=0), *ends:
            if is_finite(vi.F(point)):
                return point
    raise Halt(Status.NON_FINITE, "F is not finite at the start, nor at points near it")
