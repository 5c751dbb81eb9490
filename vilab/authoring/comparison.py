"""Several methods on one problem."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from vilab.core.arrays import as_count
from vilab.core.errors import ModelError
from vilab.driver import VI, History, Method, Solution
from vilab.solving import solve

AXES = {
    "iteration": "iterations",
    "operator_calls": "evaluations of F",
    "seconds": "seconds",
    "natural": "|x − P(x − F(x))|",
    "residual": "residual",
}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """The result of `compare`. It prints as its table.

    Attributes
    ----------
    names : list of str
        The methods, in order. The dicts below go by these names.
    solutions : dict of Solution
    seconds : dict of float
        The time of each solve, without recording.
    histories : dict of History
    refusals : dict of str
        Why each method that refused the problem did so. It is in none of the other dicts.
    """

    names: list[str]
    solutions: dict[str, Solution]
    seconds: dict[str, float]
    histories: dict[str, History]
    refusals: dict[str, str]

    @property
    def table(self) -> Any:
        """A pandas DataFrame with a row for each method."""
        import pandas

        rows = {
            name: {
                "status": str(solution.status),
                "iterations": solution.iterations,
                "operator_calls": solution.evaluations.operator,
                "jacobians": solution.evaluations.jacobian,
                "projections": solution.evaluations.projection,
                "residual": solution.residual,
                "seconds": self.seconds[name],
            }
            for name, solution in self.solutions.items()
        }
        ordered = [rows.get(name, {"status": "refused"}) for name in self.names]
        table = pandas.DataFrame(ordered, pandas.Index(self.names, name="method"))
        return table.astype(dict.fromkeys(table.columns[1:5], "Int64") if self.refusals else {})

    def plot(self, x: str = "operator_calls", y: str = "natural", ax: Any = None) -> Any:
        """Draw one array of each `History` against another, and return the Matplotlib axes."""
        if x not in AXES or y not in AXES:
            raise ModelError(f"x and y must be among {', '.join(AXES)}")
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(layout="constrained")[1]
        lines = [ax.semilogy(getattr(h, x), getattr(h, y))[0] for h in self.histories.values()]
        ax.legend(lines, [name.replace("$", r"\$") for name in self.histories])
        ax.set(xlabel=AXES[x], ylabel=AXES[y])
        return ax

    def __repr__(self) -> str:
        notes = [f"{name} refused: {reason}" for name, reason in self.refusals.items()]
        return "\n".join([self.table.to_string(float_format="{:.2g}".format), *notes])


def compare(
    problem: VI,
    methods: Iterable[Method | None] | Mapping[str, Method | None],
    x0: Any = None,
    tol: float = 1e-8,
    max_iter: int | None = 10_000,
    time_limit: float | None = None,
) -> Comparison:
    """Run each method from the same start. One that fails or refuses is a row like any other.

    `methods` is a list, or a dict that names them; None is the default method. A classic problem
    starts from its first listed start. Each method runs twice, since recording costs time.

    Examples
    --------
    >>> import vilab as vl
    >>> methods = [vl.algorithms.extragradient(), vl.algorithms.popov()]
    >>> compare(vl.problems.load("rotation"), methods).table.status.tolist()
    ['converged', 'converged']
    """
    named = dict(methods) if isinstance(methods, Mapping) else _named(methods)
    if x0 is None:
        x0 = next(iter(getattr(problem, "starts", ())), None)
    # A wrong argument is no method's refusal, so it raises here.
    max_iter = None if max_iter is None else as_count(max_iter, "max_iter", least=0)
    solve(problem, None, x0, tol, None, 0, time_limit, strict=False)
    result = Comparison(list(map(str, named)), {}, {}, {}, {})
    for name, method in named.items():
        arguments = problem, method, x0, tol, None
        try:
            recorded = solve(*arguments, max_iter, time_limit, strict=False, history=True)
        except ModelError as error:
            if not isinstance(method, Method):
                raise
            result.refusals[str(name)] = str(error)
            continue
        # Without a history the driver tests at a stride, so it could run past this point.
        began = time.perf_counter()
        solve(*arguments, recorded.iterations, time_limit, strict=False)
        result.seconds[str(name)] = time.perf_counter() - began
        result.solutions[str(name)] = recorded
        result.histories[str(name)] = recorded.history  # type: ignore[assignment]
    return result


def _named(methods: Iterable[Method | None]) -> dict[str, Method | None]:
    if isinstance(methods, Method):
        methods = [methods]
    named: dict[str, Method | None] = {}
    for method in methods:
        name = "default" if method is None else repr(method).removesuffix("()")
        named[f"{name} #{len(named) + 1}" if name in named else name] = method
    return named
