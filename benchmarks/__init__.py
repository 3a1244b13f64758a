"""Detectboard beside its peers, each pair timed in one run. See docs/performance.md."""
