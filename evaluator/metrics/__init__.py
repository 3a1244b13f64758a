"""The five metrics and their intervals, as pure functions over arrays."""
