"""Questions put to the verifier."""

from typing import Any

from games.core.costs import CONVEX
from vilab.core.verdict import Verdict


def monotone(F: Any, X: Any) -> Verdict:
    return F.monotonicity(X)


def players_convex(costs: Any, X: Any) -> Verdict:
    return Verdict("unknown", claim=CONVEX)


typical_convex = players_convex
