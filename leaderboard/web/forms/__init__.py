"""What the pages and the API accept."""
