"""Verdicts made of verdicts."""

from collections.abc import Mapping
from typing import Any

from vilab.core.verdict import Verdict
from vilab.verify.finding import Finding

CONVEX = "each player's cost is convex in the player's own variables"
SHOWN = 3


def all_of(claim: str, parts: Mapping[str, Verdict]) -> Finding:
    """The verdict that every part holds. Its proof gives the first reasons under their names."""
    refuted = {name: part for name, part in parts.items() if part.status == "refuted"}
    unknown = {name: part for name, part in parts.items() if part.status == "unknown"}
    shown = list((refuted or unknown or parts).items())
    proof = tuple(
        line
        for name, part in shown[: 1 if refuted else SHOWN]
        for line in (f"{name}: {''.join(part.proof[:1])}", *(f"  {s}" for s in part.proof[1:]))
    )
    if refuted:
        return Finding.of(shown[0][1], proof=proof, claim=claim, modulus=None)
    proof += (f"and likewise for {len(shown) - SHOWN} more",) * (len(shown) > SHOWN)
    if not unknown:
        declared = any(part.declared for part in parts.values())
        strict = all(part.strict for part in parts.values())
        return Finding("proved", proof=proof, strict=strict, declared=declared, claim=claim)
    condition: Any = None
    if all(part.condition is not None for part in unknown.values()):
        import sympy

        condition = sympy.And(*(part.condition for part in unknown.values()))
    exact = condition is not None and all(part.exact for part in unknown.values())
    return Finding("unknown", proof=proof, condition=condition, exact=exact, claim=claim)
