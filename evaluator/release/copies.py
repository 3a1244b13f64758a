"""Finding exact and near copies among many texts, in time that grows with their total length."""

__lazy_modules__ = ["scipy"]  # slow to import, and most processes never need it

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import sparse

from evaluator.data.prose import comparable

# A text is reduced to its letters and digits, and described by a sample of its shingles: its runs of so many bytes.
# Whether a shingle is sampled depends on its content alone, so two texts that share a passage sample it alike.
SHINGLE_BYTES = 48
SAMPLE_BITS = 4
# Texts are near copies when they share this much of the shorter one, so an excerpt is a copy of its whole.
MIN_SHARED_FRACTION = 0.6
MIN_SHARED_SHINGLES = 4
# A shingle in more texts than this is a stock phrase. Leaving it out also keeps the comparison linear.
MAX_TEXTS_PER_SHINGLE = 40
TEXTS_PER_CHUNK = 2000
# The letters of a text that is looked for whole within others. Shingles find a longer one.
MIN_EXCERPT_LENGTH, MAX_EXCERPT_LENGTH = 32, 400
FILTER_BITS = 26

_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())
_MIX = np.uint64(0x9E3779B97F4A7C15)


def letters(text: str) -> bytes:
    """Remove case, spacing and punctuation from a text, which gives the form in which copies are equal."""
    form = text.lower().encode().translate(None, _NOT_LETTERS)  # all that ASCII needs, and many times faster
    return form if form.isascii() else comparable(form.decode()).encode()


def copy_pairs(texts: Sequence[str]) -> np.ndarray:
    """Return pairs of indices that link every text to its exact and near copies.

    Equal texts are all linked to the first of them.
    """
    if not texts:
        return np.empty((0, 2), dtype=np.int64)
    first: dict[bytes, int] = {}
    exact, owners, fingerprints = [], [], []
    for start in range(0, len(texts), TEXTS_PER_CHUNK):
        new = {}
        for index, form in enumerate(map(letters, texts[start : start + TEXTS_PER_CHUNK]), start):
            digest = hashlib.blake2b(form, digest_size=12).digest()
            original = first.setdefault(digest, index)
            if original == index:
                new[index] = form
            else:
                exact.append((original, index))
        owner, fingerprint = _fingerprints(list(new.values()))
        owners.append(np.array(list(new), dtype=np.int32)[owner])
        fingerprints.append(fingerprint)
    near = _near_pairs(np.concatenate(owners), np.concatenate(fingerprints), len(texts))
    return np.concatenate([np.array(exact, dtype=np.int64).reshape(-1, 2), near])


def leaked(texts: Sequence[str], hidden: np.ndarray) -> np.ndarray:
    """Return the indices of the hidden texts that are linked, through copies, to a text that is not hidden."""
    families = components(copy_pairs(texts), len(texts))
    return np.flatnonzero(hidden & np.isin(families, families[~hidden]))


def share_excerpts(texts: Sequence[str], others: Iterable[str]) -> np.ndarray:
    """Mark the texts that are short and lie whole within one of `others`, or hold the whole of a short one.

    A text of a sentence or two, as matching lengths makes, has too few sampled shingles to be found by them.
    """
    forms, other_forms = list(map(letters, texts)), list(map(letters, others))
    is_shared = np.zeros(len(forms), dtype=bool)
    is_shared[[short for short, _ in _containments(forms, other_forms)]] = True
    is_shared[[whole for _, whole in _containments(other_forms, forms)]] = True
    return is_shared


def components(pairs: np.ndarray, count: int) -> np.ndarray:
    """Number the connected components of `count` items that `pairs` link, and return each item's."""
    graph = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return sparse.csgraph.connected_components(graph, directed=False)[1]


def _containments(forms: list[bytes], wholes: list[bytes]) -> Iterator[tuple[int, int]]:
    """Yield the index of each short form with that of each of the `wholes` that contains it."""
    by_opening = defaultdict(list)
    for index, form in enumerate(forms):
        if MIN_EXCERPT_LENGTH <= len(form) <= MAX_EXCERPT_LENGTH:
            by_opening[form[:MIN_EXCERPT_LENGTH]].append(index)
    may_open = np.zeros(2**FILTER_BITS, dtype=bool)
    may_open[_window_hashes(b"".join(by_opening))[::MIN_EXCERPT_LENGTH]] = True
    for start in range(0, len(wholes) if by_opening else 0, TEXTS_PER_CHUNK):
        chunk = wholes[start : start + TEXTS_PER_CHUNK]
        joined = b"".join(chunk)
        ends = np.cumsum([len(whole) for whole in chunk])
        offsets = np.flatnonzero(may_open[_window_hashes(joined)])
        for offset, owner in zip(offsets.tolist(), np.searchsorted(ends, offsets, "right").tolist(), strict=True):
            for index in by_opening.get(joined[offset : offset + MIN_EXCERPT_LENGTH], [])[:MAX_TEXTS_PER_SHINGLE]:
                if joined.startswith(forms[index], offset, ends[owner]):
                    yield index, start + owner


def _window_hashes(joined: bytes) -> np.ndarray:
    """Return a short hash of the `MIN_EXCERPT_LENGTH` bytes at every offset."""
    words = np.ndarray(len(joined) + MIN_EXCERPT_LENGTH, "<u8", joined + bytes(MIN_EXCERPT_LENGTH + 8), strides=(1,))
    hashes = np.zeros(len(joined), np.uint64)
    for offset in range(0, MIN_EXCERPT_LENGTH, 8):
        hashes = (hashes ^ (hashes >> np.uint64(29)) ^ words[offset : offset + len(joined)]) * _MIX
    return hashes >> np.uint64(64 - FILTER_BITS)


def _fingerprints(forms: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """Sample the forms' shingles. Return the index of the form that each lies in, and its hash."""
    joined = b"".join(forms) + bytes(8)
    words = np.ndarray(len(joined) - 8, "<u8", joined, strides=(1,))  # the eight bytes at every offset
    starts = np.flatnonzero((words * _MIX) >> np.uint64(64 - SAMPLE_BITS) == 0)
    ends = np.cumsum([len(form) for form in forms], dtype=np.int64)
    owners = np.searchsorted(ends, starts, "right")
    inside = starts + SHINGLE_BYTES <= ends[owners]
    starts = starts[inside]
    hashes = np.zeros(len(starts), np.uint64)
    for offset in range(0, SHINGLE_BYTES, 8):
        hashes = (hashes ^ (hashes >> np.uint64(29)) ^ words[starts + offset]) * _MIX
    return owners[inside], hashes


def _near_pairs(owners: np.ndarray, hashes: np.ndarray, count: int) -> np.ndarray:
    """Return the pairs of texts that share enough of their sampled shingles to be near copies."""
    sizes = np.bincount(owners, minlength=count)
    order = np.argsort(hashes)
    owners, hashes = owners[order], hashes[order]
    occurrences = np.diff(np.flatnonzero(np.r_[True, hashes[1:] != hashes[:-1], True]))
    is_informative = (occurrences > 1) & (occurrences <= MAX_TEXTS_PER_SHINGLE)
    members = owners[np.repeat(is_informative, occurrences)] if len(owners) else owners
    shingles = sparse.csr_array(
        (np.ones(len(members), np.int32), members, np.r_[0, np.cumsum(occurrences[is_informative])]),
        shape=(is_informative.sum(), count),
    )
    shingles.sum_duplicates()
    shingles.data[:] = 1
    shared = sparse.triu(shingles.T @ shingles, k=1, format="coo")
    needed = np.maximum(MIN_SHARED_SHINGLES, MIN_SHARED_FRACTION * np.minimum(sizes[shared.row], sizes[shared.col]))
    return np.column_stack([shared.row, shared.col])[shared.data >= needed]
