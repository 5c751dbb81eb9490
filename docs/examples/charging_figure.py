"""Draw the README's picture: the paper's example, its load and its schedule."""

import matplotlib.pyplot as plt

from games.planning import plan_example, plots

plan = plan_example()
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.4), layout="constrained")
plots.plot_load(plan, left)
plots.plot_schedule(plan, right)
figure.savefig("charging.png", dpi=90)
