"""Whether costs are differentiable on an open set around the domain."""

from collections.abc import Sequence

from vilab.verify.exact.polynomials import Poly
from vilab.verify.finding import Finding
from vilab.verify.maps import Map
from vilab.verify.model.functions import KINKED
from vilab.verify.model.printing import listed
from vilab.verify.reading import Reader


def smoothness(reader: Reader, costs: Sequence[Poly], gradient: Map, order: int) -> Finding:
    """Whether costs with this gradient have continuous derivatives of order 1, or of order 2."""
    field, known = reader.field, reader.definedness
    if order == 1 and known.everywhere and not any(gradient.jumps):
        return Finding("proved", proof=("their gradients have no pole and no jump on the set",))
    kinks = [field.atoms[g].argument for g in field.beneath(costs) if field.kind(g) in KINKED]
    roots = [u for u, need in known.needs if need == "≥ 0" and not known.is_positive(u)]
    places = [f"{field.text(u)} = 0" for u in (*known.edges, *kinks, *roots, *reader.corners)]
    if known.faults or places:
        reason = f"they may not be, where {listed(list(dict.fromkeys(places)))}"
        return Finding("unknown", proof=tuple(known.faults) or (reason,))
    return Finding("proved", proof=("they are built of smooth functions, with no pole on the set",))
