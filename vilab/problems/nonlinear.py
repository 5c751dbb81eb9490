"""Classic problems with a nonlinear operator. They are symbolic, so building one loads SymPy."""

from typing import Any

import numpy as np

from vilab.core.arrays import as_count
from vilab.core.errors import ModelError
from vilab.operators import Symbolic
from vilab.problems.catalog import Parts, classic
from vilab.sets import Box, Ellipsoid, HalfSpace, Orthant, Polyhedron


def _variables(n: int) -> Any:
    from sympy import symbols

    return symbols(f"x1:{n + 1}")


def _exact(number: float) -> Any:
    from sympy import Rational

    return Rational(str(number))


def _cournot(scale: float) -> Symbolic:
    """Five firms with marginal costs c + (scale·x)^(1/β), and the price (5000/Q)^(1/1.1)."""
    x, elasticity = _variables(5), _exact(1.1)
    price = (5000 / sum(x)) ** (1 / elasticity)
    firms = zip(x, (10, 8, 6, 4, 2), (1.2, 1.1, 1.0, 0.9, 0.8), strict=True)
    margins = [
        c + (_exact(scale) * v) ** (1 / _exact(beta)) - price + v * price / (elasticity * sum(x))
        for v, c, beta in firms
    ]
    return Symbolic(margins, x)


@classic()
def cournot() -> Parts:
    """The five-firm oligopoly of Murphy, Sherali and Soyster (1982). F is singular at 0."""
    x = [36.93251081573578, 41.81814166043762, 43.70657852227422, 42.65923974330513]
    return _cournot(0.2), Orthant(5), [10], [[*x, 39.17895251662502]]


@classic()
def cournot_harker() -> Parts:
    """The same with steeper costs, as in Harker (1988)."""
    x = [15.429307572204467, 12.498581730617945, 9.66347297156873, 7.165093512890884]
    return _cournot(5), Orthant(5), [1, 10], [[*x, 5.132566179254104]]


@classic()
def cournot_cap_75() -> Parts:
    """The five firms, with their total output capped at 75 (Outrata, Kočvara and Zowe, 1998)."""
    x = [10.403848075534048, 13.035883330154514, 15.40739053133056, 17.38154966184799]
    return _cournot(0.2), Polyhedron([[1] * 5], [75], lower=0), [10], [[*x, 18.77132840113288]]


@classic()
def cournot_cap_150() -> Parts:
    """The same with a cap of 150."""
    x = [23.588691332558962, 28.684323187986703, 32.02150451363922, 33.28726522772478]
    return _cournot(0.2), Polyhedron([[1] * 5], [150], lower=0), [10], [[*x, 32.418215738090346]]


@classic()
def internet_switching(n: int = 10) -> Parts:
    """Users share a buffer (Kesselman, Leonardi and Bonifaci, 2005)."""
    if as_count(n, "n") > 100:
        raise ModelError(f"the set is empty: {n} users cannot each have 0.01 of the buffer")
    x = _variables(n)
    F = Symbolic([1 - (sum(x) - v) / sum(x) ** 2 for v in x], x)
    return F, Polyhedron([[1] * n], [1], lower=0.01), [0.01], [max((n - 1) / n**2, 0.01)]


def _fukushima() -> Symbolic:
    a, b, c = x = _variables(3)
    rows = [
        20 * a + 2 * a**3 - 5 * b + c - 40,
        10 * b - 5 * a + b**3 + 5,
        5 * a - 2 * b + 20 * c - 5,
    ]
    return Symbolic([row / 10 for row in rows], x)


@classic()
def fukushima_ellipsoid() -> Parts:
    """A cubic map on an ellipsoid (Fukushima, 1986)."""
    return _fukushima(), Ellipsoid(np.zeros(3), [1, 0.4, 0.6]), [], [[1, 0, 0]]


@classic()
def fukushima_two_ellipsoids() -> Parts:
    """The same map, on what a half-space leaves of two ellipsoids."""
    above = HalfSpace([-1, -1, -1], -(3**0.5))
    X = above & Ellipsoid(np.zeros(3), [1, 0.4, 0.6]) & Ellipsoid(np.zeros(3), [0.6, 0.4, 1])
    return _fukushima(), X, [], [[0.9167639846461456, 0.4849802464071926, 0.3303065765155389]]


@classic(monotone=False)
def kojima_shindo() -> Parts:
    """Two solutions, the first of them degenerate (Kojima and Shindo, 1986)."""
    a, b, c, d = x = _variables(4)
    rows = [
        3 * a**2 + 2 * a * b + 2 * b**2 + c + 3 * d - 6,
        2 * a**2 + a + b**2 + 10 * c + 2 * d - 2,
        3 * a**2 + a * b + 2 * b**2 + 2 * c + 9 * d - 9,
        a**2 + 3 * b**2 + 2 * c + 3 * d - 3,
    ]
    starts = [0, 1, 100, [1, 0, 1, 0], [1, 0, 0, 0], [0, 1, 1, 0], [0, 1, 0, 1], [1.25, 0, 0, 0.5]]
    return Symbolic(rows, x), Orthant(4), starts, [[1.5**0.5, 0, 0, 0.5], [1, 0, 3, 0]]


@classic(monotone=False)
def billups() -> Parts:
    """At 0 the residual has a local minimum that is no solution (Billups, 1995)."""
    x = _variables(1)
    return Symbolic([(x[0] - 1) ** 2 - _exact(1.01)], x), Orthant(1), [0, 3], [1 + 1.01**0.5]


def _mathiesen(share: float, labour: int, capital: int) -> Symbolic:
    y, p1, p2, p3 = x = _variables(4)
    income, alpha = labour * p2 + capital * p3, _exact(share)
    rows = [p2 + p3 - p1, y - alpha * income / p1, labour - y - (1 - alpha) * income / p2]
    return Symbolic([*rows, capital - y], x)


@classic(monotone=False)
def mathiesen_a() -> Parts:
    """A Walrasian economy (Mathiesen, 1987). Any multiple of the three prices solves it too."""
    return _mathiesen(0.9, 5, 3), Orthant(4), [1], [[3, 6, 1, 5], [3, 12, 2, 10]]


@classic(monotone=False)
def mathiesen_c() -> Parts:
    """The same economy with other endowments, which make one good free."""
    return _mathiesen(0.75, 1, 2), Orthant(4), [1], [[0.75, 1, 1, 0], [0.75, 2, 2, 0]]


@classic(monotone=False)
def forsaken() -> Parts:
    """A limit cycle shields the solution (Hsieh, Mertikopoulos and Cevher, 2021)."""
    a, b = x = _variables(2)
    g, h = (z / 2 - 2 * z**3 + z**5 for z in x)
    F = Symbolic([b - _exact(0.45) + g, h - a], x)
    return F, Box(-1.5, [1.5, 1.5]), [1], [[0.07802666873846009, 0.41193385136581984]]
