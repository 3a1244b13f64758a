"""Groups, and the keyed hash that puts each one in a split."""

import hashlib
import heapq
import hmac
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from evaluator.building.rows import HUMAN, Row
from evaluator.data.prose import hashed_letters
from evaluator.release.copies import components, copy_pairs

# Fixed for good: other shares would move groups between splits from one release to the next. More than half is
# hidden so that a corpus of 120 groups still has the 50 that a reported figure needs.
TRAIN_SHARE, DEV_SHARE = 0.35, 0.10


def hmac_digest(key: bytes, purpose: str, value: str) -> bytes:
    """Return secret, repeatable random bytes for a value. Different purposes give independent bytes."""
    return hmac.digest(key, f"{purpose}\n{value}".encode(), hashlib.sha256)


def key_fingerprint(key: bytes) -> str:
    """Return a short name for the split key, which can be published."""
    return hmac_digest(key, "fingerprint", "").hex()[:16]


def draw(key: bytes, purpose: str, group: str) -> float:
    """Return a group's secret, uniform number from 0 to 1."""
    return int.from_bytes(hmac_digest(key, purpose, group)[:8]) / 2**64


def split_of(group: str, key: bytes) -> str:
    """Return the split in which the key puts a group."""
    number = draw(key, "split", group)
    if number < TRAIN_SHARE:
        return "train"
    return "dev" if number < TRAIN_SHARE + DEV_SHARE else "test"


def sample(groups: Iterable[str], count: int, key: bytes) -> set[str]:
    """Choose `count` groups by the key.

    A larger count gives the same ones and more.
    """
    return set(heapq.nsmallest(count, set(groups), key=lambda group: hmac_digest(key, "sample", group)))


def set_anchors(rows: Sequence[Row]) -> None:
    """Give linked rows the hash of their question, or else of their human text, or else of their first text.

    Texts must still be raw, so that a change to cleaning cannot move a group. Anchors of questions sort first.
    """
    best: dict[str, tuple[int, str]] = {}
    for row in rows:
        candidate = (0, row.question) if row.question else (1 if row.label == HUMAN else 2, row.text)
        if candidate[1].strip() and (row.link not in best or candidate < best[row.link]):
            best[row.link] = candidate
    anchors = {link: ("t" if rank else "q") + _normalised_hash(text) for link, (rank, text) in best.items()}
    for row in rows:
        row.anchor = anchors.get(row.link, "")


def set_groups(rows: Sequence[Row]) -> None:
    """Merge anchors that share a copy of a text. The smallest of them names the group."""
    anchors = sorted({row.anchor for row in rows})
    numbers = {anchor: number for number, anchor in enumerate(anchors)}
    anchor_of_row = np.array([numbers[row.anchor] for row in rows], dtype=np.int64)
    merged = components(anchor_of_row[copy_pairs([row.text for row in rows])], len(anchors))
    _, smallest = np.unique(merged, return_index=True)
    for row, number in zip(rows, smallest[merged[anchor_of_row]].tolist(), strict=True):
        row.group = anchors[number]


def set_splits(rows: Sequence[Row], key: bytes, public: Collection[str], hidden: Collection[str]) -> None:
    """Put each row in its group's split.

    The key decides, except for the groups that must be `hidden` and, of the rest, those that must be `public`.
    """
    splits = {group: "test" if group in hidden else split_of(group, key) for group in {row.group for row in rows}}
    for group in public:
        if splits[group] == "test" and group not in hidden:
            splits[group] = "train"
    for row in rows:
        row.split = splits[row.group]


def _normalised_hash(text: str) -> str:
    return hashlib.sha256((hashed_letters(text) or text).encode(errors="replace")).hexdigest()[:24]
