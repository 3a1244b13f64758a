"""Detectors that are trained by gradient descent, and the attributions that their gradients give."""
