"""Closed detectors: HTTP detectors that staff enter on a sample of a release's hidden groups."""
