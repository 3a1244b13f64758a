"""The pages and the admin."""
