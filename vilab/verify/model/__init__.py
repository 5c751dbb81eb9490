"""A map and its set, in the exact form that proofs work on."""
