"""Readers that turn a source into labelled rows."""
