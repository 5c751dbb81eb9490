"""Lemma 15 of Fele and Margellos, derived by the verifier: the scenario game's T is monotone.

    T(x, y) = (F(x) + Σ_m y_m ∇g_m(x), −g(x))    on X × simplex

Monotonicity depends only on the Jacobian at each point, and at any one point a game has the same
Jacobian as some game with quadratic costs. So quadratics whose coefficients are all symbols stand
for every game of their size: here two variables and three scenarios.
"""

import sympy as sp

import vilab as vl
from games import check_aggregative

SIZE, SCENARIOS = 2, 3
x = sp.Matrix(sp.symbols(f"x:{SIZE}"))
y = sp.symbols(f"y:{SCENARIOS}")
chi_f, chi_g = sp.symbols("chi_f chi_g", real=True)


def table(name, columns=SIZE):
    return sp.Matrix(SIZE, columns, sp.symbols(f"{name}_:{SIZE * columns}", real=True))


def lifted(chi_f, chi_g, spare):
    """T, where F and each ∇g_m have these moduli. `spare(name)` is any further curvature."""
    skew = table("k") - table("k").T
    F = (chi_f * sp.eye(SIZE) + spare("p") + skew) * x
    costs = [
        x.dot((chi_g * sp.eye(SIZE) + spare(f"q{m}")) * x) / 2 + x.dot(table(f"b{m}", 1))
        for m in range(SCENARIOS)
    ]
    blend = sum(weight * cost for weight, cost in zip(y, costs, strict=True))
    return vl.Symbolic([*(F + blend.diff(x)), *(-cost for cost in costs)], [*x, *y])


def semidefinite(name):
    """Every semidefinite matrix is L Lᵀ for a lower triangular L."""
    factor = table(name).lower_triangular()
    return factor * factor.T


Z = vl.Product(vl.Reals(SIZE), vl.Simplex(SCENARIOS))

print("1. With no curvature to spare, the verifier finds the paper's condition:")
tight = vl.check_monotone(lifted(chi_f, chi_g, lambda name: sp.zeros(SIZE)), Z)
print(f"T is monotone exactly when {tight.condition}, or in LaTeX, {tight.latex()}")
assert tight.exact and tight.condition == (chi_f + chi_g >= 0)

print("\n2. Under that condition T is monotone, whatever the signs of the two moduli:")
total = sp.Symbol("chi_sum", nonnegative=True)
lemma = vl.check_monotone(lifted(chi_f, total - chi_f, semidefinite), Z)
print(lemma)
assert lemma.status == "proved"

print("\n3. The charging game meets it in each slot, for any number of vehicles:")
own, fleet, b0, bm = sp.symbols("x sigma b_0 b_m")
A0, Am = sp.Symbol("A_0", positive=True), sp.Symbol("A_m", nonnegative=True)
N = sp.Symbol("N", integer=True, positive=True)
charging = check_aggregative(
    own * (A0 * fleet + b0), own, fleet, players=N, common=fleet * (Am * fleet + bm) / N
)
print(charging)
assert charging.status == "proved" and charging.strict
