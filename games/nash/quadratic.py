"""Games whose costs are quadratic forms, given as matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from games.core.costs import BilinearCosts
from games.core.game import Game
from games.core.layout import Layout
from games.core.slicing import put
from vilab.core.arrays import Vector, as_vector
from vilab.core.errors import ModelError
from vilab.linalg import Dense, Sparse, as_matrix
from vilab.linalg.algebra import gather
from vilab.operators import Affine, Operator
from vilab.sets import Reals, Set


class _Forms(BilinearCosts):
    """The costs ½ x·Q_i x + c_i·x, with their terms in the other players alone."""

    def __init__(self, layout: Layout, Q: list[Any], c: list[Vector]) -> None:
        self.Q, self.c = Q, c
        spans = [layout.span(i) for i in range(layout.count)]
        bands = [(form[at] + form[:, at].T) / 2 for form, at in zip(Q, spans, strict=True)]
        sparse = any(map(sp.issparse, bands))
        M = Sparse(sp.vstack(list(map(sp.csr_array, bands)))) if sparse else Dense(np.vstack(bands))
        offset = np.concatenate([linear[at] for linear, at in zip(c, spans, strict=True)])
        own = [(at.start, as_matrix(band[:, at])) for band, at in zip(bands, spans, strict=True)]
        super().__init__(Affine(M, offset), layout, gather(own, layout.dim))

    def values(self, x: Vector) -> Vector:
        return np.array([x @ (Q @ x / 2 + c) for Q, c in zip(self.Q, self.c, strict=True)])

    def deviations(self, x: Vector, v: Vector) -> Vector:
        return self.values(x) + (super().deviations(x, v) - super().deviations(x, x))

    def deviation(self, x: Vector, player: int, v: Vector) -> float:
        moved = put(x, self.layout.span(player), v)
        return float(moved @ (self.Q[player] @ moved / 2 + self.c[player]))

    def social(self) -> Operator:
        total = sum(self.Q[1:], start=self.Q[0])
        return Affine((total + total.T) / 2, np.sum(self.c, axis=0))


class QuadraticGame(Game):
    """The game in which player i minimises ½ x·Q_i x + c_i·x, where x holds everyone's variables.

    Parameters
    ----------
    sizes : sequence of int
        How many variables each player has.
    Q : sequence of square matrices, dense or sparse
    c : sequence of vectors
    feasible : Set, optional
        The product of the players' own sets, such as one `vl.Box` or a `vl.Product`.
    shared : Set, optional

    Examples
    --------
    >>> Q = [[[2, 1], [1, 0]], [[0, -1], [-1, 2]]]
    >>> QuadraticGame([1, 1], Q, [[-3, 0], [0, -1]]).solve().x
    array([1., 1.])
    """

    def __init__(
        self,
        sizes: Sequence[int],
        Q: Sequence[Any],
        c: Sequence[Any],
        feasible: Set | None = None,
        shared: Set | None = None,
    ) -> None:
        if not len(sizes) == len(Q) == len(c) > 0:
            counts = f"{len(sizes)} sizes, {len(Q)} matrices Q and {len(c)} vectors c"
            raise ModelError(f"there are {counts}; each player needs one of each")
        layout, forms = Layout(sum(sizes), sizes), []
        for i, given in enumerate(Q):
            form = as_matrix(given, f"Q[{i}]")
            if form.shape != (layout.dim,) * 2:
                wanted = f"a row and a column for each of all {layout.dim} variables"
                raise ModelError(f"Q[{i}] has shape {form.shape}; it must have {wanted}")
            forms.append(form.array if isinstance(form, Dense) else form.tosparse())
        linear = [as_vector(given, f"c[{i}]", layout.dim) for i, given in enumerate(c)]
        super().__init__(
            _Forms(layout, forms, linear),
            Reals(layout.dim) if feasible is None else feasible,
            shared=shared,
        )
