"""Detectors that turn a text into a row of numbers and hand it to a classical estimator."""
