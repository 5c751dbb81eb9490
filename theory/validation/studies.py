"""Repeated studies, whose numbers depend on the seed and never on the workers."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from theory.bounds.arguments import as_probability, as_whole
from theory.certificates.posterior import certify
from theory.compression.trials import sample_count
from theory.protocol import ScenarioProblem
from theory.validation.fresh import Sampler, drawn, validate
from vilab.core.arrays import Indices, Vector, as_count, as_number

Result = TypeVar("Result")

# Enough tasks to keep many workers busy, and few enough that sending them costs nothing.
_TASKS = 256


@dataclass(frozen=True, repr=False, eq=False)
class Coverage:
    """Certificates on many independent sets of scenarios, each beside its decision's risk.

    Attributes
    ----------
    sizes : (draws,) array of int
        k.
    epsilons, risks : (draws,) array
        The certified risk, and V_c as computed or measured.
    beta : float
    """

    sizes: Indices
    epsilons: Vector
    risks: Vector
    beta: float

    @property
    def wrong(self) -> int:
        """The number of draws whose risk is above their certificate."""
        return int(np.count_nonzero(self.risks > self.epsilons))

    @property
    def rate(self) -> float:
        """Their share, whose expectation is at most `beta`."""
        return self.wrong / self.risks.size

    def __repr__(self) -> str:
        return (
            f"The certificate was wrong in {self.wrong} of {self.risks.size} draws "
            f"({self.rate:.2%}; beta = {self.beta:g}). On average k was {self.sizes.mean():.1f}, "
            f"the bound {self.epsilons.mean():.1%} and the risk {self.risks.mean():.1%}."
        )


def repeat(
    experiment: Callable[[np.random.Generator], Result],
    repetitions: int,
    *,
    seed: int = 0,
    executor: Executor | None = None,
) -> list[Result]:
    """Run ``experiment(rng)`` many times, each with a random stream of its own.

    Repetition i gets the same stream whatever the executor and the number of repetitions. An
    executor of processes needs an `experiment` that can be pickled.

    Examples
    --------
    >>> from concurrent.futures import ThreadPoolExecutor
    >>> with ThreadPoolExecutor(3) as pool:
    ...     shared = repeat(lambda rng: rng.random(), 5, seed=1, executor=pool)
    >>> shared == repeat(lambda rng: rng.random(), 5, seed=1)
    True
    """
    numbers = range(as_whole(repetitions, "repetitions"))
    run = partial(_run, experiment, as_count(seed, "seed", least=0))
    if executor is None:
        return run(numbers)
    size = -(-len(numbers) // _TASKS)
    tasks = [numbers[start : start + size] for start in numbers[::size]]
    return [result for results in executor.map(run, tasks) for result in results]


def coverage(
    game: ScenarioProblem,
    sampler: Sampler,
    draws: int = 2000,
    *,
    beta: float = 0.05,
    rule: str | None = None,
    discard: int = 0,
    risk: Callable[[Any], float] | None = None,
    fresh: int = 10_000,
    seed: int = 0,
    executor: Executor | None = None,
) -> Coverage:
    """Certify on new scenarios again and again, and count how often the certificate is wrong.

    Parameters
    ----------
    game : ScenarioProblem
        It gives the model and M; its own scenarios are not used.
    sampler : callable
        ``sampler(rng, count)`` draws `count` scenarios.
    draws : int
        The number of sets of M scenarios.
    beta, rule, discard
        As in `certify`.
    risk : callable, optional
        ``risk(decision)`` is the true V_c. Without it, V_c is measured on `fresh` scenarios.
    seed, executor
        As in `repeat`.
    """
    samples, beta = sample_count(game), as_probability(beta, "beta")
    experiment = partial(_draw, game, sampler, samples, (beta, rule, discard), risk, fresh)
    sizes, epsilons, risks = np.transpose(repeat(experiment, draws, seed=seed, executor=executor))
    return Coverage(sizes.astype(np.intp), epsilons, risks, beta)


def _run(
    experiment: Callable[[np.random.Generator], Result], seed: int, numbers: range
) -> list[Result]:
    streams = (np.random.SeedSequence(seed, spawn_key=(number,)) for number in numbers)
    return [experiment(np.random.default_rng(stream)) for stream in streams]


def _draw(
    game: ScenarioProblem,
    sampler: Sampler,
    samples: int,
    options: tuple[float, str | None, int],
    risk: Callable[[Any], float] | None,
    fresh: int,
    rng: np.random.Generator,
) -> tuple[int, float, float]:
    certificate = certify(drawn(game, sampler, rng, samples), *options)
    if risk is None:
        true = validate(game, certificate, sampler, fresh, seed=rng, equilibrium=False).cost.rate
    else:
        true = as_number(risk(certificate.equilibrium), "the risk")
    return certificate.size, certificate.epsilon, true
