"""The record that `train` keeps of its texts, so that a test on the same ones does not pass unnoticed."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

FILE = "training-texts.hashes"
HASH_BYTES = 8


def write_hashes(folder: Path, texts: Iterable[str]) -> None:
    (folder / FILE).write_bytes(b"".join(sorted(set(map(_hash, texts)))))


def seen_in_training(folder: Path, texts: Iterable[str]) -> list[int]:
    """Return the places of the texts that a detector was trained on, if its folder says."""
    if not (folder / FILE).is_file():
        return []
    stored = (folder / FILE).read_bytes()
    hashes = {stored[start : start + HASH_BYTES] for start in range(0, len(stored), HASH_BYTES)}
    return [row for row, text in enumerate(texts) if _hash(text) in hashes]


def _hash(text: str) -> bytes:
    """Hash a text's letters and digits alone, so that cleaning its case, spaces or punctuation does not hide it."""
    letters = "".join(filter(str.isalnum, text.casefold())) or text
    return hashlib.sha256(letters.encode(errors="replace")).digest()[:HASH_BYTES]
