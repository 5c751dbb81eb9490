"""Ready-made games, each a short composition of the public parts."""
