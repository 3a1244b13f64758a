"""The two papers' tables, measured again without their leaks."""
