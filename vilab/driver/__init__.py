"""The one loop that runs every method, and the problems and results it deals in."""

from vilab.driver.assumptions import AssumptionWarning
from vilab.driver.history import History, Observer, State
from vilab.driver.loop import run
from vilab.driver.method import Method, Step, algorithm
from vilab.driver.problem import VI
from vilab.driver.solution import Solution
from vilab.driver.terms import L1, ConvexTerm, Prox
from vilab.driver.view import Evaluations, View

__all__ = [
    "L1",
    "VI",
    "AssumptionWarning",
    "ConvexTerm",
    "Evaluations",
    "History",
    "Method",
    "Observer",
    "Prox",
    "Solution",
    "State",
    "Step",
    "View",
    "algorithm",
    "run",
]
