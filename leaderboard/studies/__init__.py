"""Each release's study of how well training carries over."""
