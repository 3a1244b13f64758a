"""The work of a run, as leased jobs. The database is the truth, and a Celery message is only a wake-up."""
