"""The front door."""

from typing import Any

from vilab.core.arrays import as_count, as_number, as_vector
from vilab.core.errors import ModelError, SolveError
from vilab.core.status import Status
from vilab.driver import VI, Method, Solution, run
from vilab.solving.default import default


def solve(
    problem: VI,
    method: Method | None = None,
    x0: Any = None,
    tol: float = 1e-8,
    select: Any = None,
    max_iter: int | None = None,
    time_limit: float | None = None,
    strict: bool = True,
) -> Solution:
    """Solve a variational inequality.

    Parameters
    ----------
    problem : VI
    method : Method, optional
        By default, one chosen from the problem's structure.
    x0 : array or Solution, optional
        Where to start. A solution of a nearby problem also passes on its multipliers.
    tol : float
        The largest residual that counts as solved. It has no units.
    select : optional
        Which solution to return, if there are many.
    max_iter, time_limit : optional
        Limits on the iterations and the seconds.
    strict : bool
        If False, a solve that fails returns its best point instead of raising.

    Raises
    ------
    ModelError
        If the set is empty, or an argument is wrong.
    SolveError
        If the solve fails otherwise. Its `solution` has the status and the best point.

    Examples
    --------
    >>> import vilab as vl
    >>> problem = vl.VI(vl.Affine([[2, 1], [-1, 2]], [-3, -1]), vl.Box(0, [0.5, 5]))
    >>> vl.solve(problem).x
    array([0.5 , 0.75])
    """
    if not isinstance(problem, VI):
        raise ModelError(f"solve takes a VI, not a {type(problem).__name__}")
    tol = as_number(tol, "tol", least=0)
    max_iter = None if max_iter is None else as_count(max_iter, "max_iter", least=0)
    time_limit = None if time_limit is None else as_number(time_limit, "time_limit", least=0)
    if select is not None:
        raise ModelError("selection is not supported")
    box, multipliers = problem.X.bounds(), None
    if isinstance(x0, Solution):
        if x0.row_multipliers is not None and len(x0.row_multipliers) + len(x0.x) == len(
            box.limits[0]
        ):
            multipliers = x0.row_multipliers
        x0 = x0.x
    start = box.center if x0 is None else box.clip(as_vector(x0, "x0", problem.dim))
    if method is None:
        method = default(warm=x0 is not None, multipliers=multipliers)
    else:
        start = problem.X.project(start)
    solution = run(problem, method, start, tol, max_iter, time_limit)
    if solution.converged or not strict:
        return solution
    if solution.status is Status.EMPTY_SET:
        raise ModelError(f"the set is empty: {solution.detail}")
    raise SolveError(solution.message, solution)
