"""Selfish routing: Wardrop's equilibrium on a road network."""
