"""Certificates, and the choice of a rule that is valid for a problem."""
