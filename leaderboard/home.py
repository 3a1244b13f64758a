"""The folder that holds a deployment's data and secrets."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from evaluator.errors import InputError


def home_path() -> Path:
    return Path(os.environ.get("DETECTBOARD_HOME") or "~/.detectboard").expanduser().resolve()


def home(*parts: str) -> Path:
    """`DETECTBOARD_HOME`, or a folder in it, created for its owner alone."""
    try:
        (folder := home_path()).mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The home {folder} cannot be made: {error.strerror}. Set DETECTBOARD_HOME.") from None
    for part in parts:
        folder /= part
        with suppress(OSError):  # a full or read-only home can still be read, and a writer will meet the error itself
            folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def secret(name: str) -> str:
    """The environment's DETECTBOARD_<NAME>, or else a random value that is made once and kept in the home."""
    if value := os.environ.get(f"DETECTBOARD_{name.upper()}"):
        return value
    path = home("secrets") / name
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)  # of two processes starting at once, one wins and both read its value
    return path.read_text().strip()


def split_key() -> bytes:
    return secret("split_key").encode()
