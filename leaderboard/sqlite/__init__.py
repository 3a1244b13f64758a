"""A database backend: Django's for SQLite, which also reads from a disk that is full or read-only."""
