"""Equilibrium seeking by players who keep their costs and constraints to themselves."""
