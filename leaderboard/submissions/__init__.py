"""Submitted detectors and their runs."""
