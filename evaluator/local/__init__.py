"""A whole evaluation on this machine, without the queue."""
