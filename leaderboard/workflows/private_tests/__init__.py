"""A private test's life: what its user asks for, and what workers do for it."""
