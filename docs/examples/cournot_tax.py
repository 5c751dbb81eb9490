"""Find the tax that holds five Cournot firms to a total of 150, by Newton's method on the tax."""

from sympy import symbols

import games
import vilab as vl

x, s, c, b, tax = symbols("x s c b tax")
price = (5000 / s) ** (1 / 1.1)
cost = (c + tax - price) * x + b / (b + 1) * 5 ** (-1 / b) * x ** (1 + 1 / b)
firms = {c: [10, 8, 6, 4, 2], b: [1.2, 1.1, 1.0, 0.9, 0.8], tax: 0}
market = games.AggregativeGame(x, s, cost, vl.Orthant(1), 5, firms)

level, equilibrium = 0.0, market.solve()
while abs(excess := equilibrium.x.sum() - 150) > 1e-6:
    level -= excess / equilibrium.sensitivity(tax).sum()
    equilibrium = market.with_parameters({tax: level}).solve(x0=equilibrium)
    print(f"tax {level:.6f}: total {equilibrium.x.sum():.6f}")

# A shared limit finds the same tax at once, as its price.
print(f"price of the limit: {games.cournot(total_limit=150).solve().prices[0]:.6f}")
