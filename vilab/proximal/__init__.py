"""Regularisation as algebra: the resolvent and the Yosida approximation of an operator."""

from vilab.proximal.resolvent import Resolvent, Yosida

__all__ = ["Resolvent", "Yosida"]
