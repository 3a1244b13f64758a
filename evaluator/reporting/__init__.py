"""From a dataset and its scores to the figures that are published."""
