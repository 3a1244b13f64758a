"""Building and reading releases."""
