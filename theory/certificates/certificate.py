"""The certificate: what is promised, by which argument, and on which assumptions."""

import json
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import Any, Literal

from vilab.core.arrays import Indices

COST_EVENT = "a fresh scenario costs more than the cap"
EQUILIBRIUM_EVENT = "the decision stops being an equilibrium once a fresh scenario is added"


@dataclass(frozen=True)
class Assumption:
    """One premise of a certificate, proved by the library or declared by the user."""

    claim: str
    status: Literal["proved", "declared"]

    def __str__(self) -> str:
        return f"{self.claim} ({self.status})"


@dataclass(frozen=True, repr=False, eq=False)
class Certificate:
    """With confidence 1 − `beta` over the draws, each of `events` has probability ≤ `epsilon`.

    Attributes
    ----------
    epsilon, beta : float
    samples : int
        M, the number of draws, with copies and discarded scenarios.
    size : int
        The k in the bound: the length of `compression`, or an a priori count.
    compression : list of int
        The indices of the scenarios that decide the result, in order, with the discarded ones.
        Empty in an a priori certificate.
    discarded : list of int
        The scenarios that the decision was allowed to ignore.
    equilibrium : Decision or None
        The decision that is certified; None in an a priori certificate. After discarding or
        Pick-to-Learn it is the solution on the scenarios `solved_on`, not on all.
    solved_on : array of int
        The scenarios that `equilibrium` was solved on, to which its weights refer.
    rule : str
        How k was found.
    bound : str
        The formula that turns k into `epsilon`.
    events : tuple of str
        The cost exceeds the cap (V_c, the paper's Corollary 12) and, in a game of convex players,
        the equilibrium is lost (V, its Theorem 10).
    assumptions : tuple of Assumption
    tolerance : float
        A cost within this of the cap cannot be told from it, and does not count as exceeding it.
    solves : int
        The number of solves that it took.
    """

    epsilon: float
    beta: float
    samples: int
    size: int
    compression: list[int]
    discarded: list[int]
    equilibrium: Any
    solved_on: Indices
    rule: str
    bound: str
    events: tuple[str, ...]
    assumptions: tuple[Assumption, ...]
    tolerance: float
    solves: int

    @property
    def cap(self) -> float | None:
        """γ*, the cost that is guaranteed; None in an a priori certificate."""
        return None if self.equilibrium is None else float(self.equilibrium.worst_cost)

    def to_dict(self) -> dict[str, Any]:
        """The certificate as plain numbers, strings and lists, without the decision's x."""
        residual = getattr(self.equilibrium, "residual", None)
        return {
            "epsilon": self.epsilon,
            "beta": self.beta,
            "scenarios": self.samples,
            "size": self.size,
            "compression": list(self.compression),
            "discarded": list(self.discarded),
            "cap": self.cap,
            "tolerance": self.tolerance,
            "residual": None if residual is None else float(residual),
            "rule": self.rule,
            "bound": self.bound,
            "events": list(self.events),
            "assumptions": [vars(assumption).copy() for assumption in self.assumptions],
        }

    def to_json(self, indent: int | None = None) -> str:
        """`to_dict`, as JSON text."""
        return json.dumps(self.to_dict(), indent=indent)

    def __repr__(self) -> str:
        cap = "" if self.cap is None else f" of {self.cap:.6g}"
        events = ", or that ".join(self.events).replace("the cap", "the cap" + cap)
        discarded = f", {len(self.discarded)} of them discarded" if self.discarded else ""
        return (
            f"With confidence {confidence(self.beta)}, the probability that {events}, is at most "
            f"{percent(self.epsilon)} ({self.bound} bound; k = {self.size} of {self.samples} "
            f"scenarios{discarded}; rule: {self.rule}), assuming that "
            f"{'; '.join(map(str, self.assumptions))}."
        )


def confidence(beta: float) -> str:
    """1 − β in percent, from six digits of β, unless there would be too many nines to count.

    >>> confidence(1e-6), confidence(0.95), confidence(1e-15)
    ('99.9999%', '5%', '1 - 1e-15')
    """
    exact = 100 * (1 - Context(prec=6, rounding=ROUND_CEILING).create_decimal(repr(float(beta))))
    return f"{exact.normalize():f}%" if beta >= 1e-12 else f"1 - {beta:g}"


def percent(risk: float) -> str:
    """A risk in percent, rounded up to three digits so that it promises no more than was shown.

    >>> percent(0.053011), percent(0.05), percent(1.0)
    ('5.31%', '5%', '100%')
    """
    digits = Context(prec=3, rounding=ROUND_CEILING).create_decimal(repr(float(risk)))
    return f"{digits.scaleb(2):f}%"
