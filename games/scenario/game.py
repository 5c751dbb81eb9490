"""Scenario games written player by player."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

from games.core.game import Game
from games.core.signs import require_signs
from games.core.slicing import generic_point
from games.nash.game import Player, assemble, is_callable
from games.scenario.lift import WorstCaseGame
from games.scenario.sampled import ExpressionCosts, FunctionCosts, SampledCosts, linear_forms
from theory.protocol import Premises
from vilab.core.arrays import Array, as_floats
from vilab.core.errors import ModelError
from vilab.core.verdict import Verdict
from vilab.operators import ScenarioCosts
from vilab.sets import Set


class ScenarioGame(WorstCaseGame):
    """The game in which each player minimises an own cost plus max_m uncertain_cost(x, θ_m).

    Parameters
    ----------
    players : sequence of Player
    uncertain_cost : SymPy expression, or callable
        A callable takes x, one scenario θ as a vector, and the parameters as keywords.
    uncertainty : SymPy symbols
        The entries of θ. Their assumptions, such as ``positive=True``, hold for every scenario
        that could be drawn, and proofs use them. None for a callable.
    scenarios : (M, p) array
        With p = 1, a vector will do.
    shared, parameters
        As in `NashGame`.
    convex : bool
        Declares that `uncertain_cost` is convex in x for every θ.

    Examples
    --------
    >>> import vilab as vl
    >>> from sympy import symbols
    >>> x, y, theta = symbols("x y theta")
    >>> players = [Player(v, v**2, vl.Box(-5, 5)) for v in (x, y)]
    >>> equilibrium = ScenarioGame(players, (x + y - theta) ** 2, theta, [1, 2, 6]).solve()
    >>> equilibrium.x.round(6), equilibrium.weights.round(6)
    (array([1.75, 1.75]), array([0.15, 0.  , 0.85]))
    """

    def __init__(
        self,
        players: Sequence[Player],
        uncertain_cost: Any,
        uncertainty: Any,
        scenarios: Any,
        shared: Set | None = None,
        parameters: Mapping[Any, Any] | None = None,
        *,
        convex: bool = False,
    ) -> None:
        self.uncertain_cost = uncertain_cost
        self.uncertainty: tuple[Any, ...] = ()
        if not is_callable(uncertain_cost):
            from vilab.core.compile import as_symbols

            self.uncertainty = as_symbols(uncertainty, "uncertainty")
        game = Game(*assemble(players, parameters, self.uncertainty), shared=shared)
        super().__init__(game, self._compiled(game).on(self._table(scenarios)), convex=convex)

    def _compiled(self, game: Game) -> SampledCosts:
        if is_callable(self.uncertain_cost):
            keywords = {
                key: value for key, value in game.parameters.items() if isinstance(key, str)
            }
            g = partial(self.uncertain_cost, **keywords)
            return FunctionCosts(g, game.feasible.bounds(), generic_point(game.X))
        from games.core.symbols import one_expression, require_known
        from games.nash.symbolic import SymbolicCosts, numbers

        if not isinstance(game.model, SymbolicCosts):
            raise ModelError("the players' costs are callables, so uncertain_cost must be one too")
        g = one_expression(self.uncertain_cost, "uncertain_cost").xreplace(numbers(game.parameters))
        known = {*game.model.variables, *self.uncertainty, *game.parameters}
        require_known(g, known, "uncertain_cost", "list it in uncertainty or in parameters")
        return ExpressionCosts(g, game.model.variables, self.uncertainty)

    def _table(self, scenarios: Any) -> Array:
        try:
            table = as_floats(scenarios, "scenarios")
        except ModelError as error:
            raise ModelError(
                re.sub(r"^scenarios\[(\d+)", r"in scenario \1, \g<0>", str(error))
            ) from None
        if not table.size:
            raise ModelError("there are no scenarios; give at least one")
        table = table[:, None] if table.ndim == 1 and len(self.uncertainty) <= 1 else table
        if table.ndim != 2 or len(self.uncertainty) not in (0, table.shape[1]):
            columns = f"a column for each of {list(self.uncertainty) or 'its entries'}"
            raise ModelError(
                f"scenarios has shape {table.shape}; give a row for each, and {columns}"
            )
        for symbol, column in zip(self.uncertainty, table.T, strict=False):
            require_signs(symbol, column, "the uncertain", "scenario")
        return table

    @property
    def scenarios(self) -> Array:
        """The scenarios, one a row."""
        return self._sampled.draws.T

    @property
    def _sampled(self) -> SampledCosts:
        assert isinstance(self.lift.costs, SampledCosts)
        return self.lift.costs

    def _costs_of(self, scenarios: Any) -> SampledCosts:
        return self._sampled.on(self._table(scenarios))

    def with_parameters(self, values: Mapping[Any, Any]) -> Self:
        twin = super().with_parameters(values)
        twin = twin._against(self._compiled(twin).on(self.scenarios))
        del twin.study
        return twin

    @cached_property
    def study(self) -> Any:
        costs = self._sampled
        if not isinstance(costs, ExpressionCosts):
            return None
        return self.model.study(self.X, costs.expression, self.uncertainty)

    @cached_property
    def convexity(self) -> Verdict:
        found = Verdict("unknown") if self.study is None else self.study.convex_on(self.scenarios)
        if found.status != "unknown" or (self.study is not None and not self._declared):
            return found
        return self._players_convex(self.always_convex)

    @property
    def _declared(self) -> bool:
        return self.always_convex.declared

    def _regularity(self) -> Verdict:
        if self.study is None:
            return super()._regularity()
        return self.study.monotone_on(self.scenarios)

    @cached_property
    def _premises(self) -> Premises:
        study = self.study
        if study is None:
            return self._by_parts()
        found = {
            "monotone": study.monotone,
            "regular": study.regular,
            "players_convex": study.convex,
            "convex_potential": study.convex_potential,
        }
        premises = self._by_parts() if self._declared else Premises()
        for name, verdict in found.items():
            if verdict.status != "unknown" or not self._declared:
                premises = replace(premises, **{name: verdict})
        seen = linear_forms(study.uncertain_cost, study.variables)
        sizes: dict[str, Any] = {"players": self.layout.count, "variables": self.dim}
        return replace(premises, **sizes, aggregate=seen if seen < self.dim else None)

    def _against(self, costs: ScenarioCosts) -> Self:
        twin = super()._against(costs)
        twin.study = self.study
        return twin
