"""The folder or file that a long job will write to."""

import os
from collections.abc import Iterable
from pathlib import Path

from evaluator.errors import InputError


def check_destination(out: Path, *, replaced: bool = False) -> None:
    """Raise an `InputError` unless `out` is new or empty, and writable. Create its parents.

    This runs before a long job, so that a mistake in the path does not waste it. A folder that is `replaced` is drafted
    beside its place, so its parent must be writable even if it exists.
    """
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists and is not an empty folder. Choose another: nothing is overwritten.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from None
    if not os.access(out if out.exists() and not replaced else out.resolve().parent, os.W_OK):
        raise InputError(f"{out} cannot be written.")


def check_file(out: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise an `InputError` if a result could not be written to `out`, or would replace one of its own `inputs`."""
    if out.is_dir() or not os.access(out if out.exists() else out.parent, os.W_OK):
        cause = "" if out.parent.is_dir() else f": there is no folder {out.parent}"
        raise InputError(f"{out} cannot be written{cause}.")
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"That would overwrite {out}, which is being read.")
