"""Proofs about a game whose costs are SymPy expressions. This module imports SymPy."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy

from games.assumptions.logic import CONVEX, all_of
from vilab.core.arrays import Array
from vilab.core.compile import symbols_in
from vilab.sets import Box, Product, Set
from vilab.verify.deciding import GAP, Depth, decide, unproved
from vilab.verify.exact.polynomials import NIL, Poly
from vilab.verify.exact.work import WORK, allowance, remaining, spend
from vilab.verify.finding import Finding, answer
from vilab.verify.maps import Map, inputs, reader_for
from vilab.verify.model.domain import Point
from vilab.verify.potential import potential_of
from vilab.verify.smoothness import smoothness
from vilab.verify.weights import CLAIM, weights_for
from vilab.verify.witnesses import Search

SIGNS = "positive", "negative", "nonnegative", "nonpositive"
HASTE = 200_000  # the work for the one question that every solve asks, and some for each player


class Reading:
    """The game's gradients in one field, with θ free or else confined to a box."""

    def __init__(self, study: "Study", thetas: Box | None = None) -> None:
        x, theta, g = study.variables, study.uncertainty, study.uncertain_cost
        others = set().union(*map(symbols_in, [*study.costs, g])) - {*x, *theta}
        # Only the signs of θ are checked against the scenarios, so only they may be assumed.
        signed = {t: _signed(t) for t in theta}
        if thetas is None:
            self.reader = reader_for(x, [*others, *signed.values()], study.X)
        else:
            self.reader = reader_for([*x, *signed.values()], others, Product(study.X, thetas))
        meanings = dict(zip(self.reader.field.symbols, inputs(self.reader.field), strict=True))
        meanings |= {t: meanings[twin] for t, twin in signed.items()}
        *costs, self.g = self.reader.read([*study.costs, g], meanings)
        self.costs, self.spans = costs, study.spans
        self.F: dict[int, Poly] = {}
        for cost, span in zip(costs, self.spans, strict=True):
            self.F |= self.reader.gradient(cost, span)
        self.G = self.reader.gradient(self.g, self.F) if self.g else dict.fromkeys(self.F, NIL)

    def total(self, player: int | None = None) -> Map:
        """F + ∇g, for all the players or for one."""
        span = self.F if player is None else self.spans[player]
        return Map(self.reader, {j: self.F[j] + self.G[j] for j in span})


def _signed(symbol: Any) -> Any:
    facts = {sign: True for sign in SIGNS if getattr(symbol, f"is_{sign}")}
    return (
        symbol
        if symbol.assumptions0 == (twin := sympy.Symbol(str(symbol), **facts)).assumptions0
        else twin
    )


class Study:
    """What can be proved of the game in which player i minimises f_i + max_m g(·, θ_m).

    The properties hold for every θ that the signs of its symbols allow, and never rest on the
    scenarios drawn. Each is worked out on first use.

    Parameters
    ----------
    costs : sequence of SymPy expressions
    groups : sequence of sequences of symbols
        Each player's variables.
    X : Set
        Over all the variables.
    labels : sequence of str, optional
    uncertain_cost : SymPy expression, optional
    uncertainty : sequence of symbols
    declared : sequence of bool, optional
        Which of the f_i the user declares convex in their player's variables.

    Examples
    --------
    >>> import vilab as vl
    >>> from sympy.abc import t, x, y
    >>> study = Study([x**2, y**2], [[x], [y]], vl.Reals(2), None, t * (x + y) ** 2, [t])
    >>> study.monotone.condition
    2*t + 1 >= 0
    >>> study.monotone_on(np.array([[0.0], [3.0]])).strict
    True
    """

    def __init__(
        self,
        costs: Sequence[Any],
        groups: Sequence[Sequence[Any]],
        X: Set,
        labels: Sequence[str] | None = None,
        uncertain_cost: Any = None,
        uncertainty: Sequence[Any] = (),
        declared: Sequence[bool] | None = None,
    ) -> None:
        self.costs, self.X, self.uncertainty = list(costs), X, tuple(uncertainty)
        self.uncertain_cost = sympy.S.Zero if uncertain_cost is None else uncertain_cost
        self.variables = [variable for group in groups for variable in group]
        cuts = np.cumsum([0, *map(len, groups)]).tolist()
        self.spans = list(map(range, cuts[:-1], cuts[1:]))
        self.labels = labels or [f"player {i}" for i in range(len(groups))]
        self.declared = declared or [False] * len(groups)
        self._readings: dict[bytes, Reading | Finding] = {}
        self._answers: dict[tuple[str, bytes], Finding] = {}

    def ask(
        self,
        claim: str,
        question: Callable[[Reading], Finding],
        scenarios: Array | None = None,
        work: float = WORK,
    ) -> Finding:
        """Put a question once, for every θ or for the least box that holds some scenarios."""
        ends = None if scenarios is None else np.array([scenarios.min(0), scenarios.max(0)])
        key = b"" if ends is None else ends.tobytes()

        def read() -> Finding:
            self._readings[key] = Reading(self, None if ends is None else Box(*ends))
            return Finding("proved")

        if len(self._readings) > 8:  # a long study of many subsets must not pile them up
            self._readings = {k: r for k, r in self._readings.items() if not k}
            self._answers = {k: a for k, a in self._answers.items() if not k[1]}
        if key not in self._readings and (failure := answer(read, WORK)).status != "proved":
            self._readings[key] = failure
        if isinstance(reading := self._readings[key], Finding):
            return replace(reading, claim=claim)
        if (claim, key) not in self._answers:
            self._answers[claim, key] = answer(partial(question, reading), work, claim)
        return self._answers[claim, key]

    def _convex(self, scenarios: Array | None = None) -> Finding:
        def each(reading: Reading) -> Finding:
            parts = {}
            for i, label in enumerate(self.labels):
                share = remaining() * (0.8 if i + 1 == len(self.labels) else 0.4)
                parts[label] = answer(partial(decide, reading.total(i), "status"), share)
                if parts[label].status == "refuted":
                    break
            return all_of(CONVEX, {name: self._vouched(name, v) for name, v in parts.items()})

        found = self.ask(CONVEX, each, scenarios, HASTE + 5000 * len(self.variables))
        return self._vouched(None, found)

    def _vouched(self, label: str | None, found: Finding) -> Finding:
        """A verdict that a player's declaration, or all the players', settles if it is open."""
        vouched = all(self.declared) if label is None else self.declared[self.labels.index(label)]
        if found.status != "unknown" or not vouched or self.uncertainty:
            return found
        return Finding("proved", proof=("declared convex",), declared=True, claim=found.claim)

    @property
    def convex(self) -> Finding:
        """Whether each f_i + g(·, θ) is convex in the player's own variables."""
        return self._convex()

    def _monotone(self, depth: Depth, scenarios: Array | None = None) -> Finding:
        found = self.ask(depth, lambda reading: decide(reading.total(), depth), scenarios)
        return replace(found, claim="monotone")

    @property
    def monotone(self) -> Finding:
        """Whether F + ∇g(·, θ) is monotone. If it is `strict`, the solution's x is unique."""
        return self._monotone("strict")

    @property
    def modulus(self) -> Finding:
        """As `monotone`, with a modulus as sharp as can be found."""
        return self._monotone("modulus")

    @property
    def potential(self) -> Finding:
        """Whether F is a gradient, and of what."""
        return self.ask("potential", lambda r: potential_of(Map(r.reader, r.F)))

    @cached_property
    def convex_potential(self) -> Finding:
        """Whether the game is the problem of minimising one convex function."""
        gradient = self.ask("gradient", lambda r: potential_of(Map(r.reader, r.F), formula=False))
        parts = {"F is a gradient": gradient}
        if gradient.status != "refuted":
            parts["it is monotone"] = self.monotone
        return all_of("convex potential", parts)

    @cached_property
    def regular(self) -> Finding:
        """Whether F + ∇g(·, θ) is strictly monotone, or the game has a convex potential."""
        monotone = self.monotone
        if monotone.status == "refuted" or (monotone.status == "proved" and monotone.strict):
            return replace(monotone, claim="regular")
        if monotone.status == "proved" and self.convex_potential.status == "proved":
            return replace(self.convex_potential, claim="regular")
        proof = ("neither strict monotonicity nor a convex potential is shown",)
        return Finding("unknown", proof=proof, claim="regular")

    @property
    def chi_f(self) -> Finding:
        """The verdict on F alone. Its modulus may be negative."""
        return self.ask("χ_f", lambda r: decide(Map(r.reader, r.F)))

    @property
    def chi_g(self) -> Finding:
        """The verdict on ∇g(·, θ) alone."""
        return self.ask("χ_g", lambda r: decide(Map(r.reader, r.G)))

    def smooth(self, order: int) -> Finding:
        """Whether the costs have continuous derivatives of this order, 1 or 2, around the set."""
        claim = f"the costs are {'continuously' if order == 1 else 'twice'} differentiable"
        return self.ask(claim, lambda r: smoothness(r.reader, [*r.costs, r.g], r.total(), order))

    @property
    def weights(self) -> Finding:
        """Rosen's weights for the players' own costs."""
        owners = [i for i, span in enumerate(self.spans) for _ in span]
        return self.ask(CLAIM, lambda r: weights_for(Map(r.reader, r.F), owners))

    def monotone_on(self, scenarios: Array) -> Finding:
        """Whether F + ∇g(·, θ_m) is monotone for each of these scenarios."""
        if self.monotone.strict or not self.uncertainty:
            return self.monotone
        found = self._monotone("strict", scenarios)
        if found.status == "proved" or self.monotone.status == "proved":
            return found if found.status == "proved" else self.monotone
        return answer(partial(self._breach, scenarios, None), HASTE)

    def convex_on(self, scenarios: Array) -> Finding:
        """Whether each f_i + max_m g(·, θ_m) is convex in the player's own variables."""
        if self.convex.status == "proved" or not self.uncertainty:
            return self.convex
        if (found := self._convex(scenarios)).status == "proved":
            return found
        with allowance(HASTE + 5000 * len(self.variables)):
            for i, label in enumerate(self.labels):
                found = answer(partial(self._breach, scenarios, i), remaining() / 2)
                if found.status == "refuted":
                    return all_of(CONVEX, {label: found})
        return replace(self.convex, status="unknown", witness=None)

    def _breach(self, scenarios: Array, player: int | None) -> Finding:
        """Two points against monotonicity in one of the scenarios.

        For a player, that scenario must be the worst at both, or the maximum may yet be convex.
        """
        dim, table = len(self.variables), Reading(self, Box(scenarios.min(0), scenarios.max(0)))
        field, total = table.reader.field, table.total(player)
        points, p = field.sampler.draw(24), scenarios.shape[1]

        def joined(x: Array) -> Array:
            grid = np.tile(x, (len(scenarios), 1))
            grid[:, dim : dim + p] = scenarios
            return grid

        def costs(x: Array) -> Array:
            return field.floats([table.g], joined(x))[0]

        form, scored = total.along_hull(total.symmetric), []
        for x in points[: 24 if player is not None else 3] if form.entries else ():
            spend(len(scenarios) / 10)
            ends = {*scenarios.argmin(0), *scenarios.argmax(0), *range(min(len(scenarios), 200))}
            tried = sorted(ends) if player is None else [costs(x).argmax()]
            margins = form.margins(field, joined(x)[tried])
            scored.append((margins.min(), int(tried[margins.argmin()]), x))
        scored.sort(key=lambda entry: entry[0])
        for m in list(dict.fromkeys(m for margin, m, _ in scored if margin < 0))[:3]:

            def worst(u: Point, v: Point, m: int = m) -> bool:
                values = (costs(np.array(point, dtype=float)) for point in (u, v))
                copies = (scenarios == scenarios[m]).all(axis=1)
                return all((copies | (g < g[m] - 1e-9 * np.abs(g).max())).all() for g in values)

            one = Reading(self, Box(scenarios[m], scenarios[m])).total(player)
            search, starts = (
                Search(one, one.symmetric),
                [joined(x)[m] for _, k, x in scored if k == m],
            )
            witness = search.run() if player is None else search.near(np.array(starts[:4]), worst)
            if (found := unproved(one, witness, GAP)).witness is not None and witness:
                sentence = f"in scenario {m}, {witness.sentence(dim, GAP)}"
                return replace(found, proof=(sentence,), witness=witness.points(dim))
        return Finding("unknown", proof=("no scenario at hand is shown to break it",))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_readings": {}}
