"""Best responses and regret.

All players respond in one solve, as long as only their costs couple them. A shared constraint is
replaced by its prices. That gives each convex player a bound on regret, by weak duality, which is
zero at an equilibrium. A player whose bound is neither negligible nor attained is solved alone.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from games.core.equilibrium import Equilibrium
from games.core.slicing import Sections
from vilab.core.arrays import Mask, Vector, as_count
from vilab.core.errors import ModelError, SolveError
from vilab.core.status import Status
from vilab.driver import VI
from vilab.linalg import Diagonal
from vilab.operators import Affine, Operator
from vilab.sets import Box, Set
from vilab.solving import solve

if TYPE_CHECKING:
    from games.core.game import Game

NEGLIGIBLE = 1e-8  # as a share of the terms in a player's cost
STARTS = 8  # for a player who is not known to be convex
MANY = 200  # players, for whom solving the game costs less than solving each alone


class Terms:
    """A lower bound on what the coupling adds to each player's cost, for a move d from x:

    force·d + ½ d·(curvature ∘ d) − gap.  `size` is that of the terms behind the gap.
    """

    def __init__(self, dim: int) -> None:
        self.force, self.curvature = np.zeros(dim), np.zeros(dim)
        self.gap = self.size = 0.0


class Responses:
    """The players' responses to one point, or to an equilibrium, whose prices then help."""

    def __init__(self, game: "Game", x: Any) -> None:
        self.game, self.layout, self.x = game, game.layout, game.point(x)
        self.known = x if isinstance(x, Equilibrium) and x.game is game and x.converged else None

    def regret(self) -> Vector:
        bounds, _, settled = self._together(self.known, attained=False)
        if self.known is None and np.count_nonzero(~settled) > MANY:
            found = self.game.solve(x0=self.x, strict=False)
            if found.converged:
                tighter, _, more = self._together(found, attained=False)
                bounds, settled = np.where(more, tighter, bounds), settled | more
        for i in np.flatnonzero(~settled):
            try:
                bounds[i] = self.of(i)[1]
            except SolveError as error:
                if error.solution.status not in (Status.NO_SOLUTION, Status.DIVERGED):
                    raise
                bounds[i] = np.inf
        return np.maximum(bounds, 0)

    def of_all(self) -> Vector:
        _, v, settled = self._together(self.known, attained=True)
        for i in np.flatnonzero(~settled):
            v[self.layout.span(i)] = self.of(i)[0]
        return v

    def of(self, player: int) -> tuple[Vector, float]:
        """One player's best response, and the gain from it."""
        if as_count(player, "player", least=0) >= self.layout.count:
            raise ModelError(f"player is {player}, but there are {self.layout.count} players")
        at = self.layout.span(player)
        own, *shared = (sections[at] for sections in self._sections)
        room = own & shared[0] if shared else own
        operator = self.game.model.unilateral(self.x, player)
        if self.game.convexity.status == "proved":
            found = [self._minimise(operator, room, at, self.x[at])]
        else:
            found = [room.project(self.x[at]), *room.sample(STARTS, seed=0)]
            found += [self._descend(operator, room, at, start) for start in found]
        with np.errstate(all="ignore"):
            gains = [self._gain(player, v) for v in found]
        best = int(np.argmax(np.nan_to_num(gains, nan=-np.inf)))
        return found[best], gains[best]

    def _descend(self, operator: Operator, room: Set, at: slice, start: Vector) -> Vector:
        try:
            return self._minimise(operator, room, at, start, max_iter=200)
        except SolveError as error:
            return room.project(error.solution.x[: room.dim])

    @cached_property
    def _sections(self) -> list[Sections]:
        sets = self.game.feasible, self.game.shared
        return [Sections(X, self.x) for X in sets if X is not None]

    def _minimise(self, F: Operator, room: Set, at: slice, start: Vector, **limits: Any) -> Vector:
        return solve(VI(F, room), x0=start, **limits).x

    def _gain(self, player: int, v: Vector) -> float:
        return float(self._own[player] - self.game.model.deviation(self.x, player, v))

    @cached_property
    def _own(self) -> Vector:
        return self.game.model.values(self.x)

    def _together(self, known: Equilibrium | None, attained: bool) -> tuple[Vector, Vector, Mask]:
        """Bounds on regret, the responses that gave them, and for whom they can stand."""
        game, x, totals = self.game, self.x, self.layout.totals
        nobody = np.zeros(self.layout.count), x.copy(), np.zeros(self.layout.count, dtype=bool)
        if not self._is_convex():
            return nobody
        terms, room = self._terms(known), game.feasible
        if game.shared is not None:
            room = room & Box(game.shared.bounds().lower, game.shared.bounds().upper)
        coupling = Affine(Diagonal(terms.curvature), terms.force - terms.curvature * x)
        problem = VI(game.model.unilateral(x) + coupling, room)
        solution = solve(problem, x0=x, max_iter=200, strict=False)
        if not solution.converged:
            return nobody
        v = solution.x
        gains = self._own - game.model.deviations(x, v)
        bounds = gains - totals((terms.force + terms.curvature * (v - x) / 2) * (v - x)) + terms.gap
        sizes = np.abs(self._own) + totals(np.abs(terms.force * x))
        margin = NEGLIGIBLE * (sizes + terms.size)
        negligible = bounds <= margin  # a player with nothing to gain may as well stay
        met = np.ones_like(negligible) if attained else ~negligible
        if met.any():
            met &= self._allowed(v)
        met[met] = bounds[met] - gains[met] + self._surcharges(v, met) <= 1e-4 * margin[met]
        return bounds, np.where(met[self.layout.owners], v, x), met | negligible

    def _is_convex(self) -> bool:
        return self.game.convexity.status == "proved"

    def _terms(self, known: Equilibrium | None) -> Terms:
        terms, shared = Terms(len(self.x)), self.game.shared
        if known is None or shared is None or self.game.X.constraints is None:
            return terms
        box, n, prices = shared.bounds(), len(self.x), known.prices
        rows = box.values(self.x)
        limits = np.where(prices > 0, box.limits[1][n:], box.limits[0][n:])
        prices = np.where(np.isfinite(limits), prices, 0)
        terms.force += box.gradients(self.x).rmatvec(prices)
        terms.gap += float(np.maximum(prices * (np.where(prices, limits, 0) - rows), 0).sum())
        terms.size += float(np.abs(prices) @ np.abs(rows))
        return terms

    def _surcharges(self, v: Vector, players: Mask) -> Vector:
        """What each of these players pays for moving to v, beyond the player's own cost."""
        return np.zeros(np.count_nonzero(players))

    def _allowed(self, v: Vector) -> Mask:
        """Who evidently keeps to the shared rows by moving to v alone."""
        shared, allowed = self.game.shared, np.ones(self.layout.count, dtype=bool)
        if shared is None:
            return allowed
        box, n = shared.constraints, len(v)
        if box is None or not box.linear:
            return ~allowed
        moves = (box.matrix.tosparse() @ self.layout.spread(v - self.x)).tocoo()
        rows = box.values(self.x)
        down, up = np.minimum(box.limits[0][n:] - rows, 0), np.maximum(box.limits[1][n:] - rows, 0)
        allowed[moves.col[(moves.data < down[moves.row]) | (moves.data > up[moves.row])]] = False
        return allowed
