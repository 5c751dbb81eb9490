"""Three-valued answers about a property."""

from dataclasses import dataclass
from typing import Any, Literal

Truth = Literal["proved", "refuted", "unknown"]


@dataclass(frozen=True, repr=False, eq=False)
class Verdict:
    """Whether a property holds, and why.

    Attributes
    ----------
    status : {"proved", "refuted", "unknown"}
    modulus : float or None
        A lower bound on μ in (F(u) − F(v))·(u − v) ≥ μ|u − v|², if one is known. It can be
        negative when the status is not "proved": a sum may still make up for it.
    proof : tuple of str
        The argument, a step a line. For "unknown", what was tried.
    strict : bool
        Whether the inequality is shown to be strict for u ≠ v. A positive modulus implies it.
    declared : bool
        Whether the answer rests on something that the user declared.
    witness : pair of points or None
        Two points of the set that violate the inequality.
    condition : SymPy condition or None
        The values of the free parameters for which the property holds.
    exact : bool
        Whether `condition` is necessary as well as sufficient.
    claim : str
        The property in question.
    """

    status: Truth
    modulus: float | None = None
    proof: tuple[str, ...] = ()
    strict: bool = False
    declared: bool = False
    witness: tuple[Any, Any] | None = None
    condition: Any = None
    exact: bool = False
    claim: str = "monotone"

    def __post_init__(self) -> None:
        if self.status == "proved" and self.modulus is not None and self.modulus > 0:
            object.__setattr__(self, "strict", True)

    def __bool__(self) -> bool:
        if self.status == "unknown":
            raise ValueError("the verdict is unknown, neither true nor false; test its .status")
        return self.status == "proved"

    def __repr__(self) -> str:
        vouched = self.declared and self.status == "proved"
        head = f"{self.claim}: {'declared' if vouched else self.status}"
        if self.status == "proved" and self.modulus is not None:
            head += f", modulus {self.modulus:.6g}"
        if self.condition is not None:
            head += f"; holds {'exactly when' if self.exact else 'if'} {self.condition}"
        return "\n  ".join([head, *self.proof])
