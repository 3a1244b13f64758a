"""Releases as the site holds them: storing, publishing and showing them."""
