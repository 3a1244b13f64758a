"""Running the whole service on one machine."""
