"""Measuring a decision's risk on draws that it has never seen."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from theory.bounds.arguments import as_probability, as_whole
from theory.bounds.risks import clopper_pearson
from theory.certificates.certificate import Certificate, confidence
from theory.compression.trials import costs_of, margins, sample_count
from theory.protocol import ScenarioProblem, ask
from theory.validation.reuse import require_fresh, source_of
from vilab.core.errors import ModelError

Sampler = Callable[[np.random.Generator, int], Any]
Batch = tuple[int, Callable[[], ScenarioProblem]]  # its first index, and how to make it
Check = Callable[[ScenarioProblem], None]


@dataclass(frozen=True, repr=False)
class Estimate:
    """How often an event happened, with a Clopper-Pearson interval for its probability."""

    violations: int
    samples: int
    lower: float
    upper: float

    @property
    def rate(self) -> float:
        """The share of the samples in which it happened."""
        return self.violations / self.samples

    def __repr__(self) -> str:
        return f"{100 * self.rate:.3g}% (from {100 * self.lower:.3g}% to {100 * self.upper:.3g}%)"


@dataclass(frozen=True, repr=False)
class Validation:
    """The two risks of a decision, as measured. Each interval has confidence 1 − `beta`.

    Attributes
    ----------
    cost : Estimate
        V_c: a fresh scenario costs more than the cap.
    equilibrium : Estimate or None
        V: the decision stops being an equilibrium. None if it was not measured.
    beta : float
    """

    cost: Estimate
    equilibrium: Estimate | None
    beta: float

    def __repr__(self) -> str:
        lost = (
            "" if self.equilibrium is None else f" and the equilibrium lost in {self.equilibrium}"
        )
        return (
            f"Of {self.cost.samples:,} fresh scenarios, the cap was exceeded in {self.cost}{lost}, "
            f"with confidence {confidence(self.beta)}."
        )


def validate(
    game: ScenarioProblem,
    decision: Any,
    fresh: Sampler | Any,
    samples: int | None = None,
    *,
    beta: float = 1e-6,
    seed: Any = None,
    batch: int = 10_000,
    equilibrium: bool = True,
    executor: Executor | None = None,
) -> Validation:
    """Measure V_c and V on fresh scenarios, a batch at a time.

    Parameters
    ----------
    game : ScenarioProblem
        It needs ``with_scenarios``, and ``is_equilibrium`` to measure V.
    decision : Certificate or Decision
    fresh : callable or scenarios
        ``fresh(rng, count)`` draws `count` scenarios; or scenarios that were held out.
    samples : int, optional
        How many to draw from a callable: 100,000 by default.
    beta : float
        Each interval misses its probability with at most this chance.
    seed : int or numpy.random.Generator, optional
    batch : int
        How many scenarios are held at once.
    equilibrium : bool
        Whether to measure V, which costs more than V_c.
    executor : concurrent.futures.Executor, optional
        Spreads the batches over its workers. Each is then drawn there from a stream of its own, so
        the numbers depend on the seed and never on the workers.

    Raises
    ------
    ModelError
        If the scenarios are those that the decision was learned from, as they also are when the
        sampler gets the seed that drew those.

    Examples
    --------
    >>> from theory import ScenarioProgram, certify
    >>> dike = ScenarioProgram([0.2, 0.9], solve=np.max, cost=lambda x, h: h - x)
    >>> measured = validate(dike, certify(dike), lambda rng, count: rng.random(count), seed=1)
    >>> measured.cost.lower < 0.1 < measured.cost.upper
    True
    """
    sample_count(game)
    beta = as_probability(beta, "beta")
    certified = decision.samples if isinstance(decision, Certificate) else None
    if certified is None:
        _, slack = margins(game, decision, costs_of(game, decision))
    elif decision.equilibrium is None:
        raise ModelError("an a priori certificate holds no decision; validate game.solve() instead")
    else:
        decision, slack = decision.equilibrium, decision.tolerance

    check = partial(require_fresh, source_of(decision, game, certified), decision)
    batch = as_whole(batch, "batch")
    if callable(fresh):
        total = 100_000 if samples is None else as_whole(samples, "samples")
        batches = _sampled(partial(drawn, game, fresh), total, batch, seed, executor, check)
    elif samples is None:
        batches = _held_out(ask(game, "with_scenarios", fresh), batch, check)
    else:
        raise ModelError("samples applies to a sampler; held-out scenarios are all used")
    count = partial(_count, decision, slack, equilibrium)
    counts = list(map(count, batches) if executor is None else executor.map(count, [*batches]))
    seen, dearer, upset = (sum(each[k] or 0 for each in counts) for k in range(3))
    can_tell = all(each[2] is not None for each in counts)

    def estimate(violations: int) -> Estimate:
        return Estimate(violations, seen, *clopper_pearson(violations, seen, beta))

    return Validation(estimate(dearer), estimate(upset) if can_tell else None, beta)


def drawn(game: ScenarioProblem, sampler: Sampler, rng: Any, count: int) -> ScenarioProblem:
    """`game` on `count` new scenarios."""
    problem = ask(game, "with_scenarios", sampler(rng, count))
    if problem.samples != count:
        raise ModelError(f"the sampler was asked for {count} scenarios and gave {problem.samples}")
    return problem


def _count(
    decision: Any, slack: float, equilibrium: bool, batch: Batch
) -> tuple[int, int, int | None]:
    """How many scenarios a batch has, how many exceed the cap, and how many upset the decision."""
    start, part = batch[0], batch[1]()
    above = np.flatnonzero(costs_of(part, decision) > decision.worst_cost + slack)
    upset = 0 if equilibrium else None
    # Even with no scenario above the cap, the first batch asks, to learn whether V can be measured.
    if equilibrium and (above.size or not start):
        stays = ask(part.subset(above if above.size else np.arange(1)), "is_equilibrium", decision)
        upset = None if stays is None else above.size and above.size - int(np.count_nonzero(stays))
    return part.samples, above.size, upset


def _sampled(
    draw: Callable[[Any, int], ScenarioProblem],
    total: int,
    batch: int,
    seed: Any,
    executor: Executor | None,
    check: Check,
) -> Iterator[Batch]:
    """New scenarios. A batch that a worker draws has a random stream of its own."""
    rng = np.random.default_rng(seed)
    for start in range(0, total, batch):
        stream = rng if executor is None else rng.spawn(1)[0]
        make = partial(draw, stream, min(batch, total - start))
        if not start:  # a seed that was used before shows at once
            check(first := make())
            make = partial(_given, first)
        yield start, make


def _held_out(problem: ScenarioProblem, batch: int, check: Check) -> Iterator[Batch]:
    total = sample_count(problem)
    check(problem)
    for start in range(0, total, batch):
        yield start, partial(_given, problem.subset(np.arange(start, min(start + batch, total))))


def _given(part: ScenarioProblem) -> ScenarioProblem:
    return part
