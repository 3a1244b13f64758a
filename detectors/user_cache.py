"""Where a user's commands keep what spares them work the next time."""

import os
from pathlib import Path


def user_cache() -> Path:
    """Return Detectboard's folder in the user's cache. It may not exist yet."""
    folder = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not folder.is_absolute():  # the XDG specification has a relative path ignored
        folder = Path.home() / ".cache"
    return folder / "detectboard"
