"""The risk that a count of scenarios certifies, and the scenarios that a risk needs."""
