"""A release that grows: its successor holds all of its texts unchanged, and those of new sources or generators."""
