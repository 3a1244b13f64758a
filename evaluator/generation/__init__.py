"""Machine text for releases."""
