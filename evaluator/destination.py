"""The folder that a long job will write to."""

import os
from pathlib import Path

from evaluator.errors import InputError


def check_destination(out: Path, *, replaced: bool = False) -> None:
    """Before the job, so that a slip here does not cost it. Makes the folder's parents.

    A folder that is `replaced` is drafted beside its place, so its parent must be writable even if it exists.
    """
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists and is not an empty folder. Choose another: nothing is overwritten.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from None
    if not os.access(out if out.exists() and not replaced else out.resolve().parent, os.W_OK):
        raise InputError(f"{out} cannot be written.")
