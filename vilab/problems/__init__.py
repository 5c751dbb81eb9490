"""Classic test problems, by name, with their usual starts and their known solutions.

Examples
--------
>>> import vilab as vl
>>> problem = vl.problems.load("braess_with_link")
>>> vl.solve(problem).x.round(9), problem.solutions[0]
(array([2., 2., 2.]), array([2., 2., 2.]))
"""

from vilab.problems import affine, nonlinear
from vilab.problems.catalog import Problem, load, names

__all__ = ["Problem", "affine", "load", "names", "nonlinear"]
