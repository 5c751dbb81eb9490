"""The numerical study of Fele and Margellos, on the game of `paper_example`."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

import theory
from games.models.charging import paper_example, paper_scenarios
from vilab.core.arrays import Array, as_count

VEHICLES, SLOTS, SCENARIOS = 20, 24, 500
SLOT_SWEEP = (6, 12, 24, 48, 96)
VEHICLE_SWEEP = (5, 10, 20, 50, 100, 200)
PAPER_SIZES = (4, 6, 7, 9)  # the columns of its table
BOUNDS = ("general", "wait_and_judge", "compression")
STAGES = 1 + len(SLOT_SWEEP) + len(VEHICLE_SWEEP)


@dataclass(frozen=True)
class Row:
    """The runs whose compression set had `size` scenarios.

    Attributes
    ----------
    size, runs : int
    equilibrium_risk, cost_risk : float or None
        The means of V and of V_c over those runs, as measured on fresh scenarios. None for a size
        of the paper's table that no run had.
    worst_cost_risk : float or None
        The largest V_c among them.
    bounds : dict
        ε for each kind of `theory.risk_bound`.
    """

    size: int
    runs: int
    equilibrium_risk: float | None
    cost_risk: float | None
    worst_cost_risk: float | None
    bounds: dict[str, float]


@dataclass(frozen=True, repr=False)
class Study:
    """What `reproduce` found. It prints as tables.

    Attributes
    ----------
    runs, fresh, beta, seed
        The arguments of `reproduce`.
    rows : list of Row
    by_slots, by_vehicles : dict
        For each n, and for each N, the size of the compression set in every run.
    a_priori : list of dict
        The rule, count, bound and ε of each a priori certificate.
    """

    runs: int
    fresh: int
    beta: float
    seed: int
    rows: list[Row]
    by_slots: dict[int, list[int]]
    by_vehicles: dict[int, list[int]]
    a_priori: list[dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        """The study as plain numbers, lists and dictionaries."""
        return asdict(self)

    def figure(self) -> Any:
        """A Matplotlib figure of the compression size against n and against N."""
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        figure = Figure(figsize=(9, 3.6), layout="constrained")
        left, right = figure.subplots(1, 2, sharey=True)
        panels = (
            (left, self.by_slots, f"slots n  (N = {VEHICLES})"),
            (right, self.by_vehicles, f"vehicles N  (n = {SLOTS})"),
        )
        for axes, sweep, label in panels:
            at, sizes = list(sweep), np.array(list(sweep.values()))
            axes.fill_between(at, sizes.min(1), sizes.max(1), alpha=0.2, label="least to most")
            axes.plot(at, sizes.mean(1), "o-", label=f"mean of {self.runs} runs")
            axes.set(xscale="log", xlabel=label)
            axes.set_xticks(at, map(str, at))
            axes.minorticks_off()
        left.set(ylabel="compression size k", ylim=(0, None))
        left.yaxis.set_major_locator(MaxNLocator(integer=True))
        left.legend(frameon=False, loc="upper left")
        figure.suptitle(f"The scenarios that decide the equilibrium, out of M = {SCENARIOS}")
        return figure

    def __repr__(self) -> str:
        risks = [[row.size, row.runs, *_percents(row)] for row in self.rows]
        prior = [
            [each["rule"], each["size"], each["bound"], f"{100 * each['epsilon']:.2f}"]
            for each in self.a_priori
        ]
        sections = (
            f"N = {VEHICLES} vehicles, n = {SLOTS} slots, M = {SCENARIOS} scenarios, "
            f"beta = {self.beta:g}; {self.runs} runs from seed {self.seed}.",
            f"Risk in percent: observed on {self.fresh:,} fresh scenarios a run, and bounded.\n"
            "V: the equilibrium is lost. V_c: the cost exceeds the cap.",
            _table(["k", "runs", "mean V", "mean V_c", "worst V_c", *BOUNDS], risks),
            _table(["certificate", "k", "bound", "risk"], prior),
            _table(["slots n", "least k", "mean k", "most k"], _spread(self.by_slots)),
            _table(["vehicles N", "least k", "mean k", "most k"], _spread(self.by_vehicles)),
        )
        return "\n\n".join(sections)


def reproduce(
    runs: int = 50,
    fresh: int = 20_000,
    beta: float = 1e-6,
    seed: int = 0,
    *,
    executor: Executor | None = None,
    begin: Callable[[str], None] = lambda stage: None,
) -> Study:
    """Certify many games like the paper's, measure their risks, and vary n and N.

    Parameters
    ----------
    runs : int
        For the table and for each point of the sweeps. Each draws a new fleet and new scenarios.
    fresh : int
        The scenarios on which each run's risks are measured.
    beta : float
    seed, executor
        As in `theory.repeat`.
    begin : callable
        Called with the name of each of the `STAGES` stages as it begins.
    """
    runs, fresh = as_count(runs, "runs"), as_count(fresh, "fresh")
    repeat = partial(theory.repeat, repetitions=runs, seed=seed, executor=executor)
    game = paper_example(VEHICLES, SLOTS, SCENARIOS)
    choices = [("players", "general"), ("variables", "general")]
    choices += [("aggregate", "compression"), ("aggregate", "a_priori")]
    prior = [theory.certify_a_priori(game, beta, *choice).to_dict() for choice in choices]

    def sizes(vehicles: int, slots: int) -> list[int]:
        begin(f"N = {vehicles}, n = {slots}")
        return repeat(partial(_size, vehicles, slots))

    begin("observed risks")
    results = np.array(repeat(partial(_size_and_risks, fresh)))
    rows = [_row(int(size), results, beta) for size in np.union1d(results[:, 0], PAPER_SIZES)]
    return Study(
        runs,
        fresh,
        beta,
        seed,
        rows,
        by_slots={slots: sizes(VEHICLES, slots) for slots in SLOT_SWEEP},
        by_vehicles={vehicles: sizes(vehicles, SLOTS) for vehicles in VEHICLE_SWEEP},
        a_priori=[
            {key: each[key] for key in ("rule", "size", "bound", "epsilon")} for each in prior
        ],
    )


def _size(vehicles: int, slots: int, rng: np.random.Generator) -> int:
    return theory.certify(paper_example(vehicles, slots, SCENARIOS, rng)).size


def _size_and_risks(fresh: int, rng: np.random.Generator) -> tuple[int, float, float]:
    game = paper_example(VEHICLES, SLOTS, SCENARIOS, rng)
    certificate = theory.certify(game)
    measured = theory.validate(
        game, certificate, lambda rng, M: paper_scenarios(VEHICLES, SLOTS, M, rng), fresh, seed=rng
    )
    assert measured.equilibrium is not None
    return certificate.size, measured.equilibrium.rate, measured.cost.rate


def _row(size: int, results: Array, beta: float) -> Row:
    _, lost, dearer = results[results[:, 0] == size].T
    bounds = {kind: theory.risk_bound(size, SCENARIOS, beta, kind) for kind in BOUNDS}
    if not lost.size:
        return Row(size, 0, None, None, None, bounds)
    return Row(
        size, lost.size, lost.mean().item(), dearer.mean().item(), dearer.max().item(), bounds
    )


def _percents(row: Row) -> list[str]:
    risks = row.equilibrium_risk, row.cost_risk, row.worst_cost_risk, *row.bounds.values()
    return ["-" if risk is None else f"{100 * risk:.2f}" for risk in risks]


def _spread(sweep: dict[int, list[int]]) -> list[list[Any]]:
    return [[at, min(k), f"{np.mean(k):.1f}", max(k)] for at, k in sweep.items()]


def _table(head: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [[str(cell) for cell in line] for line in (head, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.rjust, line, widths)) for line in lines)
