"""Holding certificates against data: fresh draws, repeated studies and time series."""
