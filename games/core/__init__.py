"""What every game shares: its players' costs, its equilibrium and the questions asked of it."""
