"""Where a map is defined. With a pole inside the set, its Jacobian proves nothing.

The Jacobian test needs the map to be continuous wherever it is defined, and defined on all of
the set but some faces. Then what holds inside extends to the rest by continuity.
"""

import itertools
from typing import Literal

import numpy as np
from flint import fmpq

from vilab.verify.exact.intervals import HALF_LINE, Interval
from vilab.verify.exact.numbers import dyadic
from vilab.verify.exact.polynomials import Poly
from vilab.verify.exact.work import attempt, spend
from vilab.verify.model.field import Field, Region
from vilab.verify.tactics import QUICK, THOROUGH, Form, Goal

Need = Literal["> 0", "≥ 0", "≠ 0", "= 0"]


class Definedness:
    """What the formulas need of their denominators, roots and logarithms, and whether it holds.

    Attributes
    ----------
    needs : dict
        Each (polynomial, need).
    faults : list of str
        Why the Jacobian test does not apply.
    edges : list of Poly
        Where these vanish, on faces of the set, the formulas are undefined.
    assumed : list
        The needs that concern only parameters. They are taken as given.
    ties : set of Poly
        Where these vanish a cost has a kink, so the formula of its gradient means nothing.
    """

    def __init__(self, field: Field) -> None:
        self.field = field
        self.needs: dict[tuple[Poly, Need], bool] = {}
        self.faults: list[str] = []
        self.edges: list[Poly] = []
        self.assumed: list[tuple[Poly, Need]] = []
        self.ties: set[Poly] = set()
        self._faces = {j for j in range(field.size) if field.ranges[j].low >= 0}

    @property
    def everywhere(self) -> bool:
        return not (self.faults or self.edges or self.assumed)

    def require(self, u: Poly, need: Need, steep: bool = True) -> None:
        """Note a need. A `steep` power of u has an infinite slope where u vanishes."""
        field = self.field
        if self.needs.get((u, need), -1) >= steep:
            return
        self.needs[u, need] = steep
        if self.faults:
            return
        if need == "≠ 0" and len(u.terms) == 1 and not u.is_number and u.degree != 1:
            for g in sorted(u.generators):
                self.require(Poly.of(g), need)
            return
        sign, on_face = attempt(0.5, self._sign, u) or (0, False)
        if sign > 0 or (sign < 0 and need == "≠ 0"):
            if on_face and need != "≥ 0":
                named = (
                    u.degree == len(u.terms) == 1 and field.kind(g := min(u.generators)) == "sum"
                )
                edge = (field.atoms[g].argument if named else u).monic()[1]
                self.edges += [edge] * (edge not in self.edges)
            self._record(u, sign, nonzero=not on_face or need != "≥ 0", face=True)
        elif need == "≥ 0" and (not steep or self._seldom_zero(u)) and self._proves(u):
            self._record(u, 1, nonzero=False)
        elif not sign and (support := field.support(u)) and min(support) >= field.domain.dim:
            self.assumed.append((u, need))
            self._record(u, int(need != "≠ 0"), nonzero=need != "≥ 0")
        else:
            what = "may vanish" if need == "≠ 0" else "may fail to be positive"
            self.faults.append(f"{field.text(u)} {what} inside the set, where it must not")

    def is_positive(self, u: Poly) -> bool:
        """Whether a polynomial is seen to be above 0 on all of the set."""
        return attempt(0.2, self._sign, u) == (1, False)

    def require_none(self, indicator: Poly) -> None:
        """Note that the formulas are undefined unless a polynomial in steps vanishes."""
        self.needs[indicator, "= 0"] = True
        if not self._covered(indicator):
            self.faults.append("the cases of a Piecewise may not cover the set")

    def _covered(self, indicator: Poly) -> bool:
        generators = sorted(indicator.generators)
        spend(2 ** min(len(generators), 40))
        for values in itertools.product((0, 1), repeat=len(generators)):
            on = {self.field.atoms[g].argument for g in itertools.compress(generators, values)}
            images = dict(zip(generators, map(Poly.number, values), strict=True))
            if not any(-u in on for u in on) and indicator.substituted(images):
                return False
        return True

    def holds_at(self, point: Region) -> bool:
        """Whether the formulas are surely defined at a point."""
        for u, need in (*self.needs, *((u, "≠ 0") for u in self.ties)):
            at = point.enclose(u)
            met = {"> 0": at.low > 0, "≥ 0": at.low >= 0, "= 0": at.low == at.high == 0}
            if not met.get(need, at.low > 0 or at.high < 0):
                return False
        return True

    def _record(self, u: Poly, sign: int, nonzero: bool, face: bool = False) -> None:
        """Keep what is now known of u, on the generator that stands for it."""
        field = self.field
        if not u:
            return
        ((m, c),) = field.power(u, -1).terms.items()
        if nonzero:
            field.nonzero.update(g for g, _ in m)
        if len(m) == 1 and m[0][1] == -1 and sign:
            field.ranges[m[0][0]] &= HALF_LINE.times(c * sign)
            if face and c * sign > 0:
                self._faces.add(m[0][0])

    def _sign(self, u: Poly) -> tuple[int, bool] | None:
        """The sign that u has inside the set, and whether it may vanish on some faces."""
        field = self.field
        values = field.span(u)
        if values.low > 0 or values.high < 0:
            return 1 if values.low > 0 else -1, False
        for sign in 1, -1:
            signed = u.times(fmpq(sign))
            if (on_face := self._positive(signed, values.times(fmpq(sign)))) is not None:
                return sign, on_face
        content, factors = u.factors()
        if sum(k for _, k in factors) > 1:
            signs = [(found[0] ** k, found[1]) for f, k in factors if (found := self._sign(f))]
            if len(signs) == len(factors):
                sign = int(np.prod([s for s, _ in signs])) * (1 if content > 0 else -1)
                return sign, any(face for _, face in signs)
        if any(field.kind(g) in ("step", "floor") for g in field.beneath([u])):
            return None
        seen = field.floats([u], field.sampler.draw(100))[0]
        seen = seen[np.isfinite(seen)]
        if seen.size and (seen.min() > 0 or seen.max() < 0):
            sign = 1 if seen[0] > 0 else -1
            floor = dyadic(float(np.abs(seen).min()), 4) / 2**20
            if self._proves(u.times(fmpq(sign)) - Poly.number(floor)):
                return sign, False
        return None

    def _positive(self, u: Poly, values: Interval) -> bool | None:
        """None unless u > 0 inside the set; then, whether it may vanish on some faces."""
        field, region = self.field, self.field.region
        termwise = all(region.monomial(m).times(c).low >= 0 for m, c in u.terms.items())
        if termwise and any(region.is_positive(m) for m in u.terms):
            return False
        concave = values.low >= 0 and field.is_affine(u)
        if not concave and not u.is_number:
            scale, unit = u.monic()
            multiples = (curve.monic() for curve in field.domain.curves)
            concave = any(unit == other and scale * size > 0 for size, other in multiples)
        faces = all(g in self._faces or region.is_positive(((g, 1),)) for g in u.generators)
        return True if (concave or (termwise and faces)) and self._positive_once(u) else None

    def _positive_once(self, u: Poly) -> bool:
        point = self.field.sampler.inner
        values = point and self.field.at(point).enclose(u)
        return bool(values and values.bounded and values.low > 0)

    def _seldom_zero(self, u: Poly) -> bool:
        """Whether u is a nonzero polynomial or its size, so a typical line has few of its zeros."""
        field, inner = self.field, u
        if len(u.terms) == 1 and u.degree == 1 and field.kind(g := min(u.generators)) == "abs":
            inner = field.atoms[g].argument
        atoms = [field.atoms[g] for g in field.beneath([inner])]
        plain = all(kind == "sum" and argument.degree is not None for kind, argument in atoms)
        return plain and inner.degree is not None and self._positive_once(u)

    def _proves(self, u: Poly) -> bool:
        if any(self.field.kind(g) in ("step", "floor") for g in self.field.beneath([u])):
            return bool(self.field.region.enclose(u).low >= 0)
        goals = (Goal(Form.of(u), self.field.region, way) for way in (QUICK, THOROUGH))
        return any(attempt(0.2, goal.prove) for goal in goals)
