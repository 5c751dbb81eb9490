"""`solve`, and the method that it uses by default."""

from vilab.solving.solve import solve

__all__ = ["solve"]
