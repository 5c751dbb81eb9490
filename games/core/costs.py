"""What a game asks of its players' costs."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
import scipy.sparse as sp

from games.core.layout import Layout
from games.core.slicing import block_of, generic_point, put
from vilab.core.arrays import Vector
from vilab.core.errors import ModelError
from vilab.core.verdict import Verdict
from vilab.linalg import LowRank, Matrix, add, as_matrix
from vilab.operators import Affine, Operator
from vilab.sets import Set

CONVEX = "each player's cost is convex in the player's own variables"


class Costs:
    """The costs f_i of all the players, with their pseudo-gradient F = (∇_i f_i)_i.

    F alone is enough to solve. Each other method answers one question about an equilibrium.
    """

    F: Operator
    parameters: Mapping[Any, Any] = MappingProxyType({})

    def __init__(self, F: Operator, layout: Layout) -> None:
        self.F, self.layout = F, layout

    def deviations(self, x: Vector, v: Vector) -> Vector:
        """f_i(v_i, x_−i) for each i: what each player pays by moving to v alone."""
        raise self._unknown()

    def deviation(self, x: Vector, player: int, v: Vector) -> float:
        """f_i(v, x_−i) for one player."""
        return float(self.deviations(x, put(x, self.layout.span(player), v))[player])

    def values(self, x: Vector) -> Vector:
        """f_i(x) for each i."""
        return self.deviations(x, x)

    def unilateral(self, x: Vector, player: int | None = None) -> Operator:
        """v ↦ ∇_i f_i(v_i, x_−i), for one player or for all side by side."""
        raise self._unknown()

    def social(self) -> Operator:
        """The gradient of Σ f_i."""
        raise self._unknown()

    def convexity(self, X: Set) -> Verdict:
        """Whether each f_i is convex in x_i, for x in X."""
        if self.F.monotonicity(X).status == "proved":
            return Verdict("proved", proof=("the pseudo-gradient is monotone",), claim=CONVEX)
        return Verdict("unknown", proof=(f"no rule covers {self.F!r}",), claim=CONVEX)

    def links(self, X: Set) -> sp.csr_array:
        """Nonzero at (i, j) if player i's gradient depends on j; by default, at sampled points."""
        total = sp.csr_array((self.layout.count,) * 2)
        for seed in range(1 if self.F.is_affine else 3):
            J = as_matrix(self.F.jacobian(generic_point(X, seed)))
            if isinstance(J, LowRank):
                self.layout.meeting(J.ports.tosparse())  # refuses what would not fit in memory
            total += self.layout.by_player(self.layout.by_player(J.tosparse()).T).T
        return total

    def with_parameters(self, values: Mapping[Any, Any]) -> "Costs":
        """The same costs, where `values` has a value for each parameter."""
        return self

    def _unknown(self) -> ModelError:
        return ModelError("this game was given by its operator alone, which does not fix its costs")


class BilinearCosts(Costs):
    """The costs f_i = x_i·(F_i(x) − ½ D_i x_i), whose pseudo-gradient is the affine operator F.

    `own` is D: the players' own blocks of the Jacobian, which must be symmetric.
    """

    def __init__(self, F: Operator, layout: Layout, own: Matrix) -> None:
        super().__init__(F, layout)
        self.own = own
        self._seen: tuple[Vector, Vector] | None = None

    def _others(self, x: Vector) -> Vector:
        """The part of F that the other players set. It is kept while x is the same array."""
        if self._seen is None or self._seen[0] is not x:
            self._seen = x, self.F.apply(x) - self.own.matvec(x)
        return self._seen[1]

    def deviations(self, x: Vector, v: Vector) -> Vector:
        return self.layout.totals(v * (self._others(x) + self.own.matvec(v) / 2))

    def deviation(self, x: Vector, player: int, v: Vector) -> float:
        at = self.layout.span(player)
        return float(v @ (self._others(x)[at] + block_of(self.own, at).matvec(v) / 2))

    def unilateral(self, x: Vector, player: int | None = None) -> Operator:
        if player is None:
            return Affine(self.own, self._others(x))
        at = self.layout.span(player)
        return Affine(block_of(self.own, at), self._others(x)[at])

    def social(self) -> Operator:
        origin = np.zeros(self.F.dim)
        M = as_matrix(self.F.jacobian(origin))
        transpose = M if self.F.is_gradient else as_matrix(M.tosparse().T)
        return Affine(add(add(M, transpose), self.own.scaled(-1)), self.F.apply(origin))

    @cached_property
    def _curvature(self) -> Affine:
        return Affine(self.own)

    def convexity(self, X: Set) -> Verdict:
        verdict = self._curvature.monotonicity(X)
        return Verdict(verdict.status, proof=verdict.proof, witness=verdict.witness, claim=CONVEX)
