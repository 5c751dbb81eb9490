"""The one loop that runs every method, and the problems and results it deals in."""

from vilab.driver.loop import run
from vilab.driver.method import Method, Step, algorithm
from vilab.driver.problem import VI
from vilab.driver.solution import Solution

__all__ = ["VI", "Method", "Solution", "Step", "algorithm", "run"]
