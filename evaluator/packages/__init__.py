"""A submission as files: what it names, what it uploads and requires, and the folder that it runs from."""
