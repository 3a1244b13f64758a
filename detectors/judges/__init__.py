"""Detectors that ask a chat model who wrote the text."""
