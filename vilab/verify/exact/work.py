"""The work budget. It counts operations, so a verdict does not depend on the machine's load."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import flint
import numpy as np

WORK = 2_000_000  # a unit is about one operation on a term of a polynomial
PRECISION = 160  # bits, for ball arithmetic

T = TypeVar("T")


class OutOfWork(Exception):
    """The allowance is spent."""


class _Limit:
    left: float

    def __init__(self, units: float) -> None:
        self.outer = _account.get()
        self.granted = self.left = units if self.outer is None else min(units, self.outer.left)

    def __enter__(self) -> None:
        self.token = _account.set(self)

    def __exit__(self, *_: object) -> None:
        _account.reset(self.token)
        if self.outer is not None:
            self.outer.left -= self.granted - self.left


_account: ContextVar[_Limit | None] = ContextVar("account", default=None)


def spend(units: float) -> None:
    """Charge for work that is about to be done, or raise if it cannot be afforded."""
    if (account := _account.get()) is not None:
        if units > account.left:
            raise OutOfWork
        account.left -= units


def remaining() -> float:
    account = _account.get()
    return WORK if account is None else account.left


@contextmanager
def allowance(units: float) -> Iterator[None]:
    """Limit the work inside to `units`, which come out of any enclosing allowance.

    Floats only guide the work inside, so they overflow in silence.
    """
    with _Limit(units), flint.ctx.workprec(PRECISION), np.errstate(all="ignore"):
        yield


def attempt(share: float, job: Callable[..., T | None], *arguments: object) -> T | None:
    """Run a job on a share of the remaining work. None if that, or a float, is not enough."""
    try:
        with _Limit(share * remaining()):
            return job(*arguments)
    except (OutOfWork, OverflowError, np.linalg.LinAlgError):
        return None
