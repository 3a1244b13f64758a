"""Trying the board's detectors on a text that is never stored."""
