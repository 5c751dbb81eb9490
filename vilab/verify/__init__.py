"""The verifier: proofs and refutations of monotonicity and its relatives."""

from vilab.verify.finding import Finding
from vilab.verify.monotone import check_monotone

__all__ = ["Finding", "check_monotone"]
