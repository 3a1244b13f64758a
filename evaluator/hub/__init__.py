"""Pinning and fetching Hugging Face repositories."""
