"""Classic problems with an affine operator."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import solve_banded

from vilab.core.arrays import as_count
from vilab.operators import Affine
from vilab.problems.catalog import Parts, classic
from vilab.sets import Box, Orthant, Polyhedron, Product, Reals, Simplex


@classic()
def river_basin() -> Parts:
    """Three polluters share two limits (Krawczyk and Uryasev, 2000)."""
    F = Affine(np.diag([0.03, 0.11, 0.03]) + 0.01, [-2.9, -2.88, -2.85])
    X = Polyhedron([[3.25, 1.25, 4.125], [2.2915, 1.5625, 2.8125]], [100, 100], lower=0)
    return F, X, [], [[21.14479601540969, 16.027853447025258, 2.725962700881683]]


@classic()
def harker_gnep() -> Parts:
    """Two players with a shared row (Harker, 1991)."""
    X = Polyhedron([[1, 1]], [15], lower=0, upper=10)
    return Affine([[2, 8 / 3], [1.25, 2]], [-34, -24.25]), X, [], [[5, 9]]


@classic()
def facchinei_fischer_piccialli() -> Parts:
    """Two players coupled by a shared row alone (2007)."""
    return Affine(2 * np.eye(2), [-2, -1]), Polyhedron([[1, 1]], [1]), [], [[0.75, 0.25]]


@classic()
def duopoly() -> Parts:
    """A linear Cournot duopoly (Krawczyk and Uryasev, 2000)."""
    return Affine([[2, 1], [1, 2]], -16), Box(-10, [10, 10]), [], [16 / 3]


@classic()
def murty(n: int = 8) -> Parts:
    """A complementarity problem on which pivoting takes exponential time (Murty, 1988)."""
    identity = np.eye(as_count(n, "n"))
    return Affine(identity + np.triu(np.full((n, n), 2), 1), -1), Orthant(n), [], [identity[-1]]


@classic()
def ahn_sun(n: int = 10) -> Parts:
    """A tridiagonal complementarity problem (Ahn, 1983; Sun, 1994). No bound is reached."""
    bands = np.outer([-2.0, 4.0, 1.0], np.ones(as_count(n, "n")))
    matrix = sp.dia_array((bands, [1, 0, -1]), shape=(n, n))
    return Affine(matrix, -1), Orthant(n), [], [solve_banded((1, 1), bands, np.ones(n))]


@classic()
def braess_with_link() -> Parts:
    """Braess's network (1968), in path flows. With the short cut, every path costs 92."""
    return Affine([[11, 0, 10], [0, 11, 10], [10, 10, 21]], [50, 50, 10]), Simplex(3, 6), [], [2]


@classic()
def braess_without_link() -> Parts:
    """The same without the short cut, where both paths cost 83."""
    return Affine(11 * np.eye(2), 50), Simplex(2, 6), [], [3]


@classic()
def dafermos() -> Parts:
    """A traffic network whose costs have no potential (Dafermos, 1980)."""
    matrix = np.diag([10, 15, 20, 20, 25])
    matrix[[0, 1, 3, 4], [3, 4, 0, 1]] = 5, 5, 2, 1
    F = Affine(matrix, [1000, 950, 3000, 1000, 1300])
    return F, Product(Simplex(3, 210), Simplex(2, 120)), [], [[120, 90, 0, 70, 50]]


@classic()
def rotation() -> Parts:
    """The saddle point of xy, from which projected gradient spirals away at every step."""
    return Affine([[0, 1], [-1, 0]]), Reals(2), [1], [0]
