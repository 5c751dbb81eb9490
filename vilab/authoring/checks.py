"""Conformance checks for operators and sets. They test at random points, so they prove nothing."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from vilab.authoring.report import Report
from vilab.core.arrays import EPS, Array, Vector, as_count, largest
from vilab.core.errors import ModelError
from vilab.driver import VI
from vilab.driver.assumptions import SMALL
from vilab.linalg import Matrix, as_matrix
from vilab.newton.constraints import Constraints
from vilab.operators import Operator
from vilab.operators.combinators import modulus_of
from vilab.sets import Reals, Set

norm = np.linalg.norm


def _shown(x: Vector) -> str:
    return np.array2string(x, precision=4, threshold=8)


def _begin(subject: Any, kind: type) -> Report:
    if not isinstance(subject, kind):
        raise ModelError(f"{subject!r} is not an instance of vilab.{kind.__name__}")
    report, dim = Report(subject), getattr(subject, "dim", None)
    if not (isinstance(dim, int | np.integer) and dim > 0):
        raise ModelError(f"{type(subject).__name__} must set dim to its number of variables")
    return report


def _images(report: Report, name: str, f: Callable[[Vector], Any], points: Array) -> Array:
    """f at each point, once it is seen to be a pure function from vectors to vectors."""
    held, images = [], []
    for x in points:
        held.append(f(given := x.copy()))
        images.append(image := np.array(held[-1], dtype=float))
        shape = f"{name} returned shape {image.shape}, not {x.shape}"
        report.require("shape", image.shape == x.shape, shape)
        report.require("finite", np.isfinite(image).all(), f"{name} is not finite at {_shown(x)}")
        report.expect("pure", np.array_equal(given, x), f"{name} changed its argument")
    kept = all(map(np.array_equal, held, images))
    report.expect("pure", kept, f"{name} overwrote an array that it had returned before")
    same = largest(f(points[0].copy()) - images[0]) <= 1e-9 * largest(images[0])
    report.expect("pure", same, f"{name} gave two answers for one point")
    return np.array(images)


def check_operator(
    F: Operator, X: Set | None = None, samples: int = 20, seed: Any = 0
) -> list[str]:
    """Test what an operator says of itself, at random points of X (by default, all of R^n).

    That is its shape, its purity, its Jacobian, its modulus, its Lipschitz constant, and whether it
    is affine or a gradient.

    Returns
    -------
    list of str
        The names of the checks, which all passed.

    Raises
    ------
    ModelError
        Naming each check that failed, and where.

    Examples
    --------
    >>> import vilab as vl
    >>> check_operator(vl.Function(np.exp, 2, jacobian=lambda x: np.diag(np.exp(x))))
    ['shape', 'finite', 'pure', 'jacobian']
    """
    report = _begin(F, Operator)
    domain = VI(F, X or Reals(F.dim)).X
    points = domain.sample(as_count(samples, "samples", least=2), seed)
    points += 0.05 * (points.mean(axis=0) - points)  # F may be singular on the boundary
    values = _images(report, "apply", F.apply, points)
    modulus, L = modulus_of(F.monotonicity(X)), F.lipschitz
    for (u, at_u), (v, at_v) in pairwise(zip(points, values, strict=True)):
        where, move, change = f"between {_shown(u)} and {_shown(v)}", u - v, at_u - at_v
        noise = 1e-9 * (norm(at_u) + norm(at_v))
        if modulus is not None:
            holds = change @ move >= modulus * (move @ move) - noise * norm(move)
            report.expect("modulus", holds, f"{modulus:.6g} does not hold {where}")
        if L is not None:
            holds = norm(change) <= L * norm(move) + noise
            report.expect("lipschitz", holds, f"{L:.6g} does not hold {where}")
        if F.is_affine:
            bend = norm(2 * F((u + v) / 2) - at_u - at_v)
            report.expect("affine", bend <= noise, f"F bends {where}")
        if F.has_jacobian or F.is_gradient:
            J = as_matrix(F.jacobian(u.copy()))
            report.require("jacobian", J.shape == (F.dim, F.dim), f"it has shape {J.shape}")
            _check_derivative(report, F, J, u, v)
    if F.dim <= SMALL and F.has_jacobian and X is None:
        _check_constants(report, as_matrix(F.jacobian(points[0])).toarray(), modulus, L)
    return report.close()


def _check_derivative(report: Report, F: Operator, J: Matrix, u: Vector, v: Vector) -> None:
    """Compare J (v − u) with differences of several lengths; one that agrees is enough."""
    move, value = v - u, F(u)
    slope, size = J.matvec(move), J.entrywise(np.abs).matvec(np.abs(move))
    if F.has_jacobian:
        agrees = np.zeros(F.dim, dtype=bool)
        for h in 1e-3, 1e-5, 1e-7:
            secant = (4 * F(u + h * move) - F(u + 2 * h * move) - 3 * value) / (2 * h)
            agrees |= np.abs(secant - slope) <= 1e-5 * size + 64 * EPS * (np.abs(value) + size) / h
        row = int(agrees.argmin())
        report.expect("jacobian", agrees.all(), f"row {row} is not the slope of F at {_shown(u)}")
    if F.is_gradient:
        symmetric = norm(slope - J.rmatvec(move)) <= 1e-4 * norm(size)
        report.expect("gradient", symmetric, f"the Jacobian is not symmetric at {_shown(u)}")


def _check_constants(report: Report, J: Array, modulus: float | None, L: float | None) -> None:
    """Random pairs miss the extreme directions, which the Jacobian shows."""
    steepest, least = norm(J, 2), np.linalg.eigvalsh(J + J.T)[0] / 2
    if modulus is not None:
        holds = least >= modulus - 1e-8 * steepest
        report.expect("modulus", holds, f"it is {modulus:.6g}, but the Jacobian has {least:.6g}")
    if L is not None:
        holds = steepest <= L * (1 + 1e-8)
        report.expect("lipschitz", holds, f"it is {L:.6g}, but the Jacobian has {steepest:.6g}")


def check_set(X: Set, samples: int = 20, seed: Any = 0) -> list[str]:
    """Test that `X.nearest` is the projection onto a convex set, which `X.constraints` describe.

    It returns and raises as `check_operator` does.

    Examples
    --------
    >>> import vilab as vl
    >>> check_set(vl.Simplex(3))
    ['shape', 'finite', 'pure', 'idempotent', 'nearest', 'constraints']
    """
    report, rng = _begin(X, Set), np.random.default_rng(seed)
    middle = _images(report, "nearest", X.nearest, X.bounds().center[None])[0]
    extent = X.bounds().extent
    spread = np.where((extent > 0) & (extent < np.inf), extent, np.abs(middle) + 1)
    reach = np.geomspace(0.03, 30, as_count(samples, "samples", least=2))[:, None]
    points = middle + reach * spread * rng.normal(size=(samples, X.dim))
    images = _images(report, "nearest", X.nearest, points)
    for x, image in zip(points, images, strict=True):
        slack, where = 1e-8 * (norm(x) + norm(image)), f"the projection of {_shown(x)}"
        again = norm(X.project(image.copy()) - image) <= slack
        report.expect("idempotent", again, f"{where} moves when projected again")
        away, others = x - image, images - image
        allowed = slack * (norm(away) + norm(others, axis=1))
        obtuse = (others @ away <= allowed).all()
        report.expect("nearest", obtuse, f"{where} is not nearest, or the set is not convex")
        if X.constraints is not None:
            excess = _excess(X.constraints, image)
            report.expect("constraints", excess <= slack, f"{where} breaks them")
            on_edge = excess >= -slack or norm(away) <= slack
            report.expect("constraints", on_edge, f"{where} stops short of their boundary")
    return report.close()


def _excess(box: Constraints, x: Vector) -> float:
    """About how far x is outside the constraints; negative inside."""
    (lower, upper), v = box.limits, np.concatenate([x, box.values(x)])
    slopes = np.concatenate([np.ones(len(x)), box.magnitudes(x).matvec(np.ones(len(x)))])
    return float((np.maximum(lower - v, v - upper) / np.maximum(slopes, 1e-300)).max())
