"""A run, from the queue to its results."""
