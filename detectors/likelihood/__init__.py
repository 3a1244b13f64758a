"""Detectors that ask how likely a language model finds the text."""
