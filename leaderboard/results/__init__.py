"""Finished runs: their figures, their ranks and their pages."""
