"""Private tests: the board's detectors on a user's own texts."""
