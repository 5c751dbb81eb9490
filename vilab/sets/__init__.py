"""Closed convex sets."""

from vilab.sets.base import Projection, Set
from vilab.sets.box import Box, Orthant, Reals
from vilab.sets.budget import Budget, Simplex
from vilab.sets.composite import Intersection, Product
from vilab.sets.cone import SecondOrderCone
from vilab.sets.polyhedron import AffineSet, HalfSpace, Polyhedron
from vilab.sets.round import Ball, Ellipsoid
from vilab.sets.sublevel import Sublevel

__all__ = [
    "AffineSet",
    "Ball",
    "Box",
    "Budget",
    "Ellipsoid",
    "HalfSpace",
    "Intersection",
    "Orthant",
    "Polyhedron",
    "Product",
    "Projection",
    "Reals",
    "SecondOrderCone",
    "Set",
    "Simplex",
    "Sublevel",
]
