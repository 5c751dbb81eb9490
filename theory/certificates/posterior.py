"""Certificates from the scenarios that turned out to decide the solution."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from theory.bounds.arguments import as_probability
from theory.bounds.risks import risk_bound
from theory.certificates.certificate import Certificate, confidence, percent
from theory.certificates.validity import choose, most_needed
from theory.compression.rules import Found, by_inspection, by_picking, by_removal, by_ties
from theory.compression.trials import Trials, without
from theory.protocol import ScenarioProblem, ask
from vilab.core.arrays import Indices, as_count


@dataclass(frozen=True, repr=False, eq=False)
class Tradeoff:
    """Guaranteed cost against risk. With confidence 1 − `beta`, all its points hold together.

    So you may look at the curve and then choose.

    Attributes
    ----------
    certificates : tuple of Certificate
        After 0, 1, 2, ... rounds of discarding, each with an equal share of `beta`.
    beta : float
    """

    certificates: tuple[Certificate, ...]
    beta: float

    @property
    def caps(self) -> list[float]:
        """The guaranteed cost at each point. In a game it need not fall at every round."""
        return [float(point.equilibrium.worst_cost) for point in self.certificates]

    @property
    def epsilons(self) -> list[float]:
        """The risk at each point."""
        return [point.epsilon for point in self.certificates]

    def cheapest(self, epsilon: float) -> Certificate | None:
        """The point of lowest cap whose risk is at most `epsilon`, if there is one."""
        epsilon = as_probability(epsilon, "epsilon")
        allowed = [point for point in self.certificates if point.epsilon <= epsilon]
        return min(allowed, key=lambda point: point.equilibrium.worst_cost, default=None)

    def __repr__(self) -> str:
        rows = [
            f"{rounds:6} {len(point.discarded):10} {point.cap:12.6g} {percent(point.epsilon):>8}"
            for rounds, point in enumerate(self.certificates)
        ]
        head = f"With confidence {confidence(self.beta)}, all of these hold together:"
        return "\n".join([head, "rounds  discarded          cap     risk", *rows])


def certify(
    game: ScenarioProblem,
    beta: float = 1e-6,
    rule: str | None = None,
    discard: int = 0,
    *,
    method: Any = None,
) -> Certificate:
    """Solve a scenario problem, and bound the chance that a fresh scenario exceeds its cap.

    Fix `beta`, `rule` and `discard` before you see the scenarios. To choose among results, use
    `tradeoff`.

    Parameters
    ----------
    game : ScenarioProblem
        A scenario game, a `ScenarioProgram`, or anything else that follows the protocol.
    beta : float
        The chance, over the draws, that the certificate is wrong.
    rule : {None, "inspection", "ties", "greedy", "pick_to_learn"}
        How to find the scenarios that decide the solution. None takes the tightest rule that the
        problem's premises make valid: inspection if it is regular, ties if it is monotone, and
        otherwise Pick-to-Learn.
    discard : int
        Rounds of discarding. Each removes all the scenarios that tie (under Pick-to-Learn, all
        that were picked), and they count towards k. If a round would remove every scenario, ε = 1.
    method : optional
        Passed to every ``solve``, such as ``games.decentralized(client)``.

    Raises
    ------
    ModelError
        If `rule` is not known to be valid for this problem.

    Examples
    --------
    >>> from theory import ScenarioProgram
    >>> heights = np.random.default_rng(0).gumbel(size=1000)
    >>> dike = ScenarioProgram(heights, solve=np.max, cost=lambda x, h: h - x, convex=True)
    >>> certificate = certify(dike, beta=1e-6)
    >>> certificate.compression == [heights.argmax()], round(certificate.epsilon, 4)
    (True, 0.0196)
    """
    discard = as_count(discard, "discard", least=0)
    return next(_rounds(game, as_probability(beta, "beta"), rule, discard, discard, method))


def tradeoff(
    game: ScenarioProblem,
    beta: float = 1e-6,
    rounds: int = 10,
    rule: str | None = None,
    *,
    until: float | None = None,
    method: Any = None,
) -> Tradeoff:
    """Certify after each of 0 to `rounds` rounds of discarding, with β split among them.

    The curve ends early if the scenarios run out, or after the first point whose risk is above
    `until`. The other arguments are those of `certify`.
    """
    beta, rounds = as_probability(beta, "beta"), as_count(rounds, "rounds", least=0)
    limit = 1.0 if until is None else as_probability(until, "until")
    points = []
    for point in _rounds(game, beta / (rounds + 1), rule, rounds, 0, method):
        points.append(point)
        if point.epsilon > limit:
            break
    return Tradeoff(tuple(points), beta)


def _rounds(
    problem: ScenarioProblem, beta: float, rule: str | None, last: int, first: int, method: Any
) -> Iterator[Certificate]:
    """The certificates after `first`, `first` + 1, ... rounds of discarding."""
    trials = Trials(problem, method)
    premises = ask(problem, "premises")
    argument = choose(premises, rule, discarding=last > 0)
    rules: dict[str, Callable[[Trials, Indices], Found]] = {
        "inspection": partial(by_inspection, most=most_needed(premises)),
        "ties": by_ties,
        "greedy": by_removal,
        "pick_to_learn": by_picking,
    }
    compress = rules[argument.rule]
    picking = argument.rule == "pick_to_learn"

    everything = pool = trials.everything
    for done in range(last + 1):
        # What a round removes must not depend on the other scenarios. A subset found by inspection
        # or greedily would, so those rules count only in the round that is certified.
        trial, kept = (compress if picking or done >= first else by_ties)(trials, pool)
        removed = kept if picking else trial.ties()
        exhausted = removed.size in (0, pool.size)
        if done >= first or exhausted:
            discarded = without(everything, pool)
            compression = np.union1d(discarded, kept)
            size = compression.size
            yield Certificate(
                epsilon=risk_bound(size, everything.size, beta, argument.bound),
                beta=beta,
                samples=everything.size,
                size=size,
                compression=compression.tolist(),
                discarded=discarded.tolist(),
                equilibrium=trial.decision,
                solved_on=trial.used,
                tolerance=trial.slack,
                solves=trials.solves,
                **vars(argument),
            )
        if exhausted:
            return
        pool = without(pool, removed)
