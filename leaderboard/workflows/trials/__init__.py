"""Try a text, from the side of the worker that answers."""
