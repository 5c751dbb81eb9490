"""Finding the scenarios that decide a solution."""
