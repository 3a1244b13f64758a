"""Finding exact and near copies among many texts, in time that grows with their total length."""

import hashlib
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import sparse

# A text is reduced to its letters and digits, and described by a sample of its stretches of STRETCH bytes. Whether
# a stretch is sampled depends on its content alone, so two texts that share a passage sample it alike.
STRETCH = 48
SAMPLE_BITS = 4
# Texts are near copies when they share this much of the shorter one, so an excerpt is a copy of its whole.
SHARED = 0.6
MIN_SHARED = 4
# A stretch in more texts than this is a stock phrase. Leaving it out also keeps the comparison linear.
COMMONEST = 40
CHUNK = 2000
# The letters of a text that is looked for whole within others. Stretches find a longer one.
MIN_EXCERPT_LENGTH, MAX_EXCERPT_LENGTH = 32, 400
FILTER_BITS = 26

_NOT_LETTERS = (string.punctuation + string.whitespace).encode()
_MIX = np.uint64(0x9E3779B97F4A7C15)


def letters(text: str) -> bytes:
    """A text without case, spacing or punctuation: the form in which copies are equal."""
    return text.lower().encode().translate(None, _NOT_LETTERS)


def copy_pairs(texts: Sequence[str]) -> np.ndarray:
    """Pairs of indices that link every text to its copies. Equal texts are all linked to the first of them."""
    first: dict[bytes, int] = {}
    exact, owners, prints = [], [], []
    for start in range(0, len(texts), CHUNK):
        new = {}
        for index, form in enumerate(map(letters, texts[start : start + CHUNK]), start):
            if (original := first.setdefault(hashlib.blake2b(form, digest_size=12).digest(), index)) == index:
                new[index] = form
            else:
                exact.append((original, index))
        owner, fingerprint = _fingerprints(list(new.values()))
        owners.append(np.array(list(new), dtype=np.int32)[owner])
        prints.append(fingerprint)
    near = _near_pairs(np.concatenate(owners), np.concatenate(prints), len(texts)) if texts else np.empty((0, 2), int)
    return np.concatenate([np.array(exact, dtype=np.int64).reshape(-1, 2), near])


def leaked(texts: Sequence[str], hidden: np.ndarray) -> np.ndarray:
    """The indices of the hidden texts that are linked, through copies, to a text that is not hidden."""
    families = components(copy_pairs(texts), len(texts))
    return np.flatnonzero(hidden & np.isin(families, families[~hidden]))


def share_excerpts(texts: Sequence[str], others: Iterable[str]) -> np.ndarray:
    """Which texts are short and lie whole within one of `others`, or hold the whole of a short one.

    A text of a sentence or two, as matching lengths makes, has too few sampled stretches to be found by them.
    """
    own, theirs = list(map(letters, texts)), list(map(letters, others))
    found = np.zeros(len(own), dtype=bool)
    found[[short for short, _ in _containments(own, theirs)]] = True
    found[[whole for _, whole in _containments(theirs, own)]] = True
    return found


def components(pairs: np.ndarray, count: int) -> np.ndarray:
    """A number for each of `count` items, shared by those that `pairs` link."""
    graph = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return sparse.csgraph.connected_components(graph, directed=False)[1]


def _containments(forms: list[bytes], wholes: list[bytes]) -> Iterator[tuple[int, int]]:
    """The index of each short form with that of each whole that holds it."""
    by_opening = defaultdict(list)
    for index, form in enumerate(forms):
        if MIN_EXCERPT_LENGTH <= len(form) <= MAX_EXCERPT_LENGTH:
            by_opening[form[:MIN_EXCERPT_LENGTH]].append(index)
    may_open = np.zeros(2**FILTER_BITS, dtype=bool)
    may_open[_window_hashes(b"".join(by_opening))[::MIN_EXCERPT_LENGTH]] = True
    for start in range(0, len(wholes) if by_opening else 0, CHUNK):
        joined, ends = b"".join(chunk := wholes[start : start + CHUNK]), np.cumsum([len(whole) for whole in chunk])
        offsets = np.flatnonzero(may_open[_window_hashes(joined)])
        for offset, owner in zip(offsets.tolist(), np.searchsorted(ends, offsets, "right").tolist(), strict=True):
            for index in by_opening.get(joined[offset : offset + MIN_EXCERPT_LENGTH], [])[:COMMONEST]:
                if joined.startswith(forms[index], offset, ends[owner]):
                    yield index, start + owner


def _window_hashes(joined: bytes) -> np.ndarray:
    """A short hash of the `MIN_EXCERPT_LENGTH` bytes at every offset."""
    words = np.ndarray(len(joined) + MIN_EXCERPT_LENGTH, "<u8", joined + bytes(MIN_EXCERPT_LENGTH + 8), strides=(1,))
    hashes = np.zeros(len(joined), np.uint64)
    for offset in range(0, MIN_EXCERPT_LENGTH, 8):
        hashes = (hashes ^ (hashes >> np.uint64(29)) ^ words[offset : offset + len(joined)]) * _MIX
    return hashes >> np.uint64(64 - FILTER_BITS)


def _fingerprints(forms: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """The sampled stretches: which form each lies in, and its hash."""
    joined = b"".join(forms) + bytes(8)
    words = np.ndarray(len(joined) - 8, "<u8", joined, strides=(1,))  # the eight bytes at every offset
    starts = np.flatnonzero((words * _MIX) >> np.uint64(64 - SAMPLE_BITS) == 0)
    ends = np.cumsum([len(form) for form in forms], dtype=np.int64)
    owners = np.searchsorted(ends, starts, "right")
    inside = starts + STRETCH <= ends[owners]
    starts, hashes = starts[inside], np.zeros(int(inside.sum()), np.uint64)
    for offset in range(0, STRETCH, 8):
        hashes = (hashes ^ (hashes >> np.uint64(29)) ^ words[starts + offset]) * _MIX
    return owners[inside], hashes


def _near_pairs(owners: np.ndarray, hashes: np.ndarray, count: int) -> np.ndarray:
    sizes = np.bincount(owners, minlength=count)
    order = np.argsort(hashes)
    owners, hashes = owners[order], hashes[order]
    runs = np.diff(np.flatnonzero(np.r_[True, hashes[1:] != hashes[:-1], True]))
    telling = (runs > 1) & (runs <= COMMONEST)
    members = owners[np.repeat(telling, runs)] if len(owners) else owners
    stretches = sparse.csr_array(
        (np.ones(len(members), np.int32), members, np.r_[0, np.cumsum(runs[telling])]), shape=(telling.sum(), count)
    )
    stretches.sum_duplicates()
    stretches.data[:] = 1
    shared = sparse.triu(stretches.T @ stretches, k=1, format="coo")
    needed = np.maximum(MIN_SHARED, SHARED * np.minimum(sizes[shared.row], sizes[shared.col]))
    return np.column_stack([shared.row, shared.col])[shared.data >= needed]
