"""The Django project, its workers and the command line."""
