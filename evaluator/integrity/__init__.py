"""The integrity tests, which an entry must pass to rank: they show that it earned its figures by detecting."""
