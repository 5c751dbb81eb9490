"""Exact arithmetic: rationals, intervals, polynomials and constant matrices."""
