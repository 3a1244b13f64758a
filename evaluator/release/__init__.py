"""A release on disk: its manifest, its slices and how it is read."""
