"""Corpora, releases, generation, the sandbox, scoring and metrics. No Django and no Celery."""
