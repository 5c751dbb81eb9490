"""Methods: generators of iterates, with their settings."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vilab.core.arrays import Vector
from vilab.driver.problem import VI


class Step(NamedTuple):
    """An iterate, with whatever else the method knows about it.

    Attributes
    ----------
    value : array, optional
        F(x), which saves the driver an evaluation.
    multipliers : array, optional
        One for each row of the set's constraints. The stopping test then needs no projection.
    settled : bool, optional
        True asks the driver to test this iterate now, and False not to. By default it chooses.
    info : mapping, optional
        Diagnostics, for the history and for callbacks.
    """

    x: Vector
    value: Vector | None = None
    multipliers: Vector | None = None
    settled: bool | None = None
    info: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, item: Any) -> "Step":
        """Whatever a generator yielded, as a step."""
        return item if isinstance(item, Step) else cls(item)


@dataclass(frozen=True)
class Method:
    """A generator of iterates, bound to its settings. `algorithm` makes these."""

    name: str
    generator: Callable[..., Iterator[Any]]
    settings: Mapping[str, Any] = field(default_factory=dict)
    assumes: tuple[str, ...] = ()

    def __call__(self, vi: VI, x: Vector) -> Iterator[Any]:
        return self.generator(vi, x, **self.settings)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{k}={v!r}' for k, v in self.settings.items())})"


def algorithm(generator: Any = None, *, assumes: str | tuple[str, ...] = ()) -> Any:
    """Turn ``generator(vi, x, **settings)`` into a function from settings to a `Method`.

    The generator yields iterates, or a `Step` for each, and need never stop. It may call
    ``vi.F(x)``, ``vi.project(x)`` and, to serve mixed VIs too, ``vi.backward(x, step)``.

    Parameters
    ----------
    assumes : tuple of str
        What the method needs of F. "monotone", "cocoercive" and "strongly monotone" are checked
        against what is known of the operator; any other word is only recorded.

    Examples
    --------
    >>> import vilab as vl
    >>> @vl.algorithm(assumes="cocoercive")
    ... def descend(vi, x, *, step):
    ...     while True:
    ...         x = vi.project(x - step * vi.F(x))
    ...         yield x
    >>> vl.solve(vl.VI(vl.Affine([[2]], [-1]), vl.Reals(1)), descend(step=0.5)).x
    array([0.5])
    """
    if generator is None:
        return functools.partial(algorithm, assumes=assumes)
    assumed = (assumes,) if isinstance(assumes, str) else tuple(assumes)
    signature = inspect.signature(generator)

    @functools.wraps(generator)
    def bind(*args: Any, **settings: Any) -> Method:
        names = list(signature.bind(None, None, *args, **settings).arguments)[2:]
        settings = dict(zip(names, args, strict=False)) | settings
        return Method(generator.__name__, generator, settings, assumed)

    own = list(signature.parameters.values())[2:]
    shown = signature.replace(parameters=own, return_annotation=Method)
    bind.__dict__.update(__signature__=shown, assumes=assumed)
    return bind
