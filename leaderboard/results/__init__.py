"""Ranked runs: their figures, their ranks and how they compare."""
