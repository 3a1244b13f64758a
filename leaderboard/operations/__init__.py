"""Watching over a deployment, and keeping it safe: health, metrics, diagnosis and backups."""
