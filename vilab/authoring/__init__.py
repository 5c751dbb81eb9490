"""Tools for those who add operators, sets and algorithms: conformance checks and comparisons."""

from vilab.authoring.checks import check_operator, check_set
from vilab.authoring.comparison import Comparison, compare
from vilab.authoring.trials import check_algorithm

__all__ = ["Comparison", "check_algorithm", "check_operator", "check_set", "compare"]
