"""Methods: generators of iterates, with their settings."""

import difflib
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vilab.core.arrays import Vector
from vilab.core.errors import ModelError
from vilab.driver.problem import VI

CHECKED = "monotone", "cocoercive", "strongly monotone"
RECORDED = (
    "pseudomonotone",
    "quasimonotone",
    "strictly monotone",
    "lipschitz",
    "locally lipschitz",
    "symmetric or diagonally dominant",
)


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
        iterates = self.generator(vi, x, **self.settings)
        if not isinstance(iterates, Iterator):
            raise ModelError(
                f"{self.name} must yield its iterates one by one, and the driver will stop it: "
                "write `yield x` inside its loop, in place of `return`"
            )
        return iterates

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
        against what is known of the operator. "pseudomonotone", "quasimonotone",
        "strictly monotone", "lipschitz", "locally lipschitz" and "symmetric or diagonally dominant"
        are only recorded. Any other word is refused.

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
    _refuse_unknown(assumed, CHECKED + RECORDED, "assumes has no word")
    signature = inspect.signature(generator)
    name, own = generator.__name__, list(signature.parameters.values())[2:]

    @functools.wraps(generator)
    def bind(*args: Any, **settings: Any) -> Method:
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in own):
            _refuse_unknown(settings, [p.name for p in own], f"{name} has no setting")
        names = list(signature.bind(None, None, *args, **settings).arguments)[2:]
        settings = dict(zip(names, args, strict=False)) | settings
        return Method(name, generator, settings, assumed)

    shown = signature.replace(parameters=own, return_annotation=Method)
    bind.__dict__.update(__signature__=shown, assumes=assumed)
    return bind


def _refuse_unknown(words: Iterable[str], known: Sequence[str], complaint: str) -> None:
    for word in words:
        if word not in known:
            close = difflib.get_close_matches(str(word).lower(), known, 1)
            guess = f" (did you mean {close[0]!r}?)" if close else ""
            raise ModelError(f"{complaint} {word!r}{guess}; it takes {', '.join(known) or 'none'}")
