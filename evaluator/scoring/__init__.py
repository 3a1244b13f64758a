"""The one path that every detector takes: load, check on public text, score."""
