"""Scenario games whose uncertain cost is one function g(x, θ), with a table of θ."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

from games.core.game import Game
from games.core.slicing import generic_point
from games.nash.game import Player, assemble, is_callable
from games.scenario.lift import WorstCaseGame
from games.scenario.sampled import FunctionCosts, SampledCosts
from games.scenario.tables import as_table
from theory.columns import labels_of
from theory.protocol import Premises
from vilab.core.arrays import Array
from vilab.core.errors import ModelError
from vilab.core.verdict import Verdict
from vilab.linalg import Matrix, as_matrix
from vilab.operators import ScenarioCosts
from vilab.sets import Set


class SampledGame(WorstCaseGame):
    """`game`, plus the worst of one cost over a table of scenarios; see `ScenarioGame`."""

    def __init__(
        self,
        game: Game,
        uncertain_cost: Any,
        uncertainty: Any,
        scenarios: Any,
        aggregate: Any = None,
        convex: bool = False,
    ) -> None:
        self.model, self.uncertain_cost = game.model, uncertain_cost
        self.uncertainty = _symbols(uncertain_cost, uncertainty)
        self._labels = labels_of(scenarios)
        costs = self._compiled(game, None if aggregate is None else as_matrix(aggregate, "S"))
        super().__init__(game, costs.on(self._table(scenarios)), aggregate, convex)
        self._sees_x = aggregate is None

    def _compiled(self, game: Game, aggregate: Matrix | None) -> SampledCosts:
        if is_callable(self.uncertain_cost):
            keywords = {
                key: value for key, value in game.parameters.items() if isinstance(key, str)
            }
            X, probe = game.feasible, generic_point(game.X)
            if aggregate is not None:
                X, probe = X.image(aggregate), aggregate.matvec(probe)
            return FunctionCosts(partial(self.uncertain_cost, **keywords), X.bounds(), probe)
        from games.nash.symbolic import SymbolicCosts, numbers
        from games.scenario.expressions import ExpressionCosts

        if not isinstance(game.model, SymbolicCosts):
            raise ModelError(
                "the players' variables have no symbols, as their costs are callables or written "
                "once for all, so uncertain_cost must be a callable g(x, θ)"
            )
        if aggregate is not None:
            raise ModelError("an expression is written in the variables, so it takes no aggregate")
        g = self._expression(game, game.model.variables).xreplace(numbers(game.parameters))
        return ExpressionCosts(g, game.model.variables, self.uncertainty)

    def _expression(self, game: Game, variables: Sequence[Any]) -> Any:
        """The uncertain cost, once each of its symbols is seen to have one meaning."""
        from games.core.symbols import one_expression, require_known

        g, taken = one_expression(self.uncertain_cost, "uncertain_cost"), {*variables}
        taken |= game.parameters.keys()
        for symbol in taken.intersection(self.uncertainty):
            raise ModelError(f"{symbol} is a variable or a parameter, so it cannot be uncertain")
        known = taken.union(self.uncertainty)
        require_known(g, known, "uncertain_cost", "list it in uncertainty or in parameters")
        return g

    def _table(self, scenarios: Any) -> Array:
        return as_table(scenarios, self.uncertainty, self._labels)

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
        costs = self._compiled(twin, None if self._sees_x else self.aggregate)
        twin = twin._against(costs.on(self.scenarios))
        del twin.study
        return twin

    @cached_property
    def study(self) -> Any:
        if not (self.uncertainty and self._sees_x):
            return None
        costs: Any = self._sampled
        return self.model.study(self.X, costs.expression, self.uncertainty)

    @cached_property
    def convexity(self) -> Verdict:
        if self.study is None:
            return super().convexity
        found = self.study.convex_on(self.scenarios)
        if found.status != "unknown" or not self._declared:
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
        from games.scenario.expressions import linear_forms

        seen = linear_forms(study.uncertain_cost, study.variables)
        sizes: dict[str, Any] = {"players": self.layout.count, "variables": self.dim}
        return replace(premises, **sizes, aggregate=seen if seen < self.dim else None)

    def _against(self, costs: ScenarioCosts) -> Self:
        twin = super()._against(costs)
        twin.study = self.study
        return twin


class ScenarioGame(SampledGame):
    """The game in which each player minimises an own cost plus max_m uncertain_cost(x, θ_m).

    Parameters
    ----------
    players : sequence of Player
    uncertain_cost : SymPy expression, or callable
        A callable takes x, one scenario θ as a vector, and the parameters as keywords.
    uncertainty : SymPy symbols
        The entries of θ. Their assumptions, such as ``positive=True``, hold for every scenario
        that could be drawn, and proofs use them. None for a callable.
    scenarios : (M, p) array, data frame or mapping
        Columns that are named like the symbols go by their names. With p = 1, a vector will do.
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
        taken = _symbols(uncertain_cost, uncertainty)
        game = Game(*assemble(players, parameters, taken), shared=shared)
        super().__init__(game, uncertain_cost, taken, scenarios, convex=convex)


def _symbols(uncertain_cost: Any, uncertainty: Any) -> tuple[Any, ...]:
    if is_callable(uncertain_cost):
        return ()
    from vilab.core.compile import as_symbols

    return as_symbols(uncertainty, "uncertainty")
