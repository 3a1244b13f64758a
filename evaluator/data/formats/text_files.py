"""Opening a text file, which may be gzipped, so that neither a bomb nor one endless line can fill the memory."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from evaluator.errors import InputError

MAX_LINE_CHARACTERS = 50_000_000
# An archive may unpack to this many times its size, or to the allowance if that is more. Prose packs to about a third.
MAX_RATIO, ALLOWANCE = 200, 100_000_000


def open_text(path: Path) -> TextIO:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig", newline="")
    return path.open(encoding="utf-8-sig", newline="")


def max_unpacked_size(path: Path) -> int:
    return max(ALLOWANCE, MAX_RATIO * path.stat().st_size)


def lines_of(path: Path, name: str) -> Iterator[str]:
    """Yield a file's lines with their ends."""
    remaining = max_unpacked_size(path) if path.suffix.lower() == ".gz" else float("inf")
    with open_text(path) as file:
        while line := file.readline(MAX_LINE_CHARACTERS):
            remaining -= len(line)
            if remaining < 0:
                raise InputError(f"{name} unpacks to over {MAX_RATIO} times its size. If that is right, unpack it.")
            if len(line) == MAX_LINE_CHARACTERS:
                raise InputError(f"{name} has a line of over {MAX_LINE_CHARACTERS:,} characters.")
            yield line
