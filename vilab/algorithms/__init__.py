"""Methods from the literature. Each is a short generator that `vilab.solve` drives."""

from vilab.algorithms.acceleration import anderson
from vilab.algorithms.automatic import first_order
from vilab.algorithms.forward import (
    extragradient,
    forward_backward_forward,
    hyperplane_projection,
    projected_gradient,
)

__all__ = [
    "anderson",
    "extragradient",
    "first_order",
    "forward_backward_forward",
    "hyperplane_projection",
    "projected_gradient",
]
