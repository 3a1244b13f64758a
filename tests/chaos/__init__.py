"""Submissions under faults: `python -m tests.chaos [--submissions N] [--seed N]`."""
