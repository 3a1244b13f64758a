"""The ids that rows get when they have none, and the columns that could serve as ids."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from evaluator.data.dataset import text_hash

HASH_BYTES = 6
_GENERATED = re.compile(r"(?P<id>(?:.*:)?row-\d+(?:/\w+)?)(?:@(?P<hash>[0-9a-f]{12}))?")
# What exports call the column that says which text a row is for, if not `id`.
_KEY_COLUMN = re.compile(r"(?:.*[\W_])?(?:id|uid|file|filename|name|title)")


def row_id(prefix: str, number: int) -> str:
    """Make an id for a row. A bare number could match another file's ids by accident."""
    return f"{prefix}row-{number}"


def is_generated(name: str) -> bool:
    return bool(_GENERATED.fullmatch(name))


def tied_to_texts(ids: Sequence[str], texts: Sequence[str]) -> list[str]:
    """Add a hash of its text to each generated id. A row's number alone would mean another text once rows are sorted.

    >>> tied_to_texts(["7", "row-2"], ["One", "Two"])
    ['7', 'row-2@16e018ece5a1']
    """
    return [
        f"{name}@{text_hash(text)[:HASH_BYTES].hex()}"
        if (match := _GENERATED.fullmatch(name)) and not match["hash"]
        else name
        for name, text in zip(ids, texts, strict=True)
    ]


def hashes_in(ids: Sequence[str]) -> list[bytes]:
    """Return the hashes that `tied_to_texts` added, or none unless every id has one."""
    matches = [_GENERATED.fullmatch(name) for name in ids]
    hashes = [bytes.fromhex(match["hash"]) for match in matches if match and match["hash"]]
    return hashes if len(hashes) == len(ids) else []


def is_key_column(name: str) -> bool:
    """Return whether a column's name suggests that it tells rows apart, as "Paper ID" and "File name" do."""
    return bool(_KEY_COLUMN.fullmatch(name))


def short_names(paths: Sequence[str]) -> list[list[str]]:
    """Return the other ways in which a list may name these documents: by file name, and without its suffix."""
    return [[PurePosixPath(path).name for path in paths], [PurePosixPath(path).stem for path in paths]]
