"""What an organiser takes away from a frozen board: its final table, its provenance and its pages."""
