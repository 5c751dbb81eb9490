"""The work budget. It counts operations, so a verdict does not depend on the machine's load."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

import flint

WORK = 2_000_000  # a unit is about one operation on a term of a polynomial
PRECISION = 160  # bits, for ball arithmetic

T = TypeVar("T")


class OutOfWork(Exception):
    """The allowance is spent."""


@dataclass
class Account:
    left: float


_account: ContextVar[Account | None] = ContextVar("account", default=None)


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
    """Limit the work inside to `units`, which come out of any enclosing allowance."""
    outer = _account.get()
    granted = units if outer is None else min(units, outer.left)
    token = _account.set(inner := Account(granted))
    try:
        with flint.ctx.workprec(PRECISION):
            yield
    finally:
        _account.reset(token)
        if outer is not None:
            outer.left -= granted - inner.left


def attempt(share: float, job: Callable[..., T], *arguments: object) -> T | None:
    """Run a job on a share of the remaining work. None if that is not enough."""
    outer = _account.get()
    inner = Account(granted := share * remaining())
    token = _account.set(inner)
    try:
        return job(*arguments)
    except OutOfWork:
        return None
    finally:
        _account.reset(token)
        if outer is not None:
            outer.left -= granted - inner.left
