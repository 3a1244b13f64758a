"""Matching scores that came in a file of their own with the texts that they are for."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np

from evaluator.data.dataset import Dataset, text_hash
from evaluator.data.ids import HASH_BYTES, hashes_in, is_generated, is_key_column, short_names
from evaluator.data.layout import Layout
from evaluator.data.reading import Reader
from evaluator.data.wording import counted, number_of, some_of
from evaluator.errors import InputError


class Joined(NamedTuple):
    """A score for each text of a dataset, or NaN."""

    scores: np.ndarray
    has_percentages: bool
    warnings: list[str]


class _ScoreTable(NamedTuple):
    """Scores, with whatever could identify their texts: columns of `keys` by name, and hashes of the texts."""

    scores: np.ndarray
    keys: dict[str, list[str]]
    text_hashes: list[bytes]


def join_scores(name: str, source: Any, column: str, dataset: Dataset, layout: Layout) -> Joined:
    """Read the scores in a column of `source`, and match them with the dataset that was read with `layout`.

    They are matched on id. Without ids they are matched on text or, as a last resort, by position.
    """
    with Reader(source, Layout({"score": column}), "score", with_labels=False) as reader:
        table = _read(reader, layout)
    warnings = list(reader.warnings)
    ids = table.keys.get(layout.column("id")) or table.keys.get("id")
    if ids and all(map(is_generated, ids)):  # rows' numbers say nothing once either file is sorted
        table = table._replace(keys={}, text_hashes=table.text_hashes or hashes_in(ids))
        ids = None
    has_own_ids = not is_generated(dataset.ids[0])
    named_rows = ids or next((keys for keys in table.keys.values() if 2 * len(set(keys)) > len(keys) > 1), None)
    if ids == dataset.ids:
        scores = table.scores
    elif keys := _matching_keys(table, dataset, ids):
        scores = _by_key(name, table.scores, keys.of_scores, keys.of_texts, warnings)
        if keys.column:
            warnings.append(f"The scores of {name} were matched with the texts on its column {keys.column}.")
    elif table.text_hashes and dataset.text_hashes:
        scores = _by_text(name, table, dataset, warnings)
    elif named_rows:
        cause = f"the data's are {some_of(dataset.ids, 3)}" if has_own_ids else "the data has no id column"
        raise InputError(
            f"No id of {name} is in the data. Its ids are {some_of(named_rows, 3)}, and {cause}. "
            "If the ids are in another column, name it with --field id=COLUMN."
        )
    elif len(table.scores) == len(dataset):
        scores = table.scores
        if reader.files:
            warnings.append(f"{name} has no ids, so its scores were taken to be in the same order as the texts.")
    else:
        raise InputError(
            f"{name} has {number_of(len(table.scores), 'score')} and no id column, and the data has "
            f"{number_of(len(dataset), 'text')}, so they cannot be matched."
        )
    if missing := [dataset.ids[row] for row in np.flatnonzero(np.isnan(scores)).tolist()]:
        if len(missing) == len(dataset):
            raise InputError(" ".join([f"{name} has no score for any text of the data.", *warnings]))
        warnings.append(f"{name} is missing the score of {counted(missing, 'text')}.")
    return Joined(scores, reader.has_percentages, warnings)


def _read(reader: Reader, layout: Layout) -> _ScoreTable:
    scores: list[np.ndarray] = []
    keys: dict[str, list[str]] = {}
    hashes: list[bytes] = []
    for batch in reader.batches():
        assert batch.scores is not None
        columns = batch.table.columns
        names = [name for name in (layout.column("id"), "id") if name in columns][:1]
        for name in names or filter(is_key_column, columns):
            keys.setdefault(name, []).extend(_unquoted(batch.table.names(name)))
        if text_column := next((name for name in (layout.column("text"), "text") if name in columns), None):
            hashes += map(text_hash, batch.table.names(text_column))
        scores.append(batch.scores)
    count = sum(map(len, scores))
    keys = {name: values for name, values in keys.items() if len(values) == count}
    return _ScoreTable(np.concatenate(scores), keys, hashes if len(hashes) == count else [])


def _unquoted(keys: list[str]) -> list[str]:
    """Remove the quote that keeps a spreadsheet from running an id as a formula."""
    return [key[1:] if key[:2] in {"'=", "'+", "'@", "'-"} else key for key in keys]


class _Keys(NamedTuple):
    """What scores and texts are matched on. `column` is named if it is not the id column."""

    of_scores: list[str]
    of_texts: list[str]
    column: str = ""


def _matching_keys(table: _ScoreTable, dataset: Dataset, ids: list[str] | None) -> _Keys | None:
    """Find a column of the scores that holds the dataset's ids or, for documents, the names of their files."""
    candidates = {"": ids} if ids else table.keys
    for of_texts in _names_of_texts(dataset):
        if (
            ids and of_texts is dataset.ids and not set(ids[:1000]).isdisjoint(of_texts)
        ):  # the usual case needs no set of them all
            return _Keys(ids, of_texts)
        known = set(of_texts)
        for column, of_scores in candidates.items():
            shared = len(known.intersection(of_scores))
            is_by_id = not column and of_texts is dataset.ids
            if shared and (is_by_id or 2 * shared >= min(len(known), len(of_scores))):
                return _Keys(of_scores, of_texts, column)
    return None


def _names_of_texts(dataset: Dataset) -> Iterator[list[str]]:
    """Yield each list of names by which a file of scores could know the texts."""
    if not is_generated(dataset.ids[0]):
        yield dataset.ids
        yield from short_names(dataset.ids)
        return
    for name, values in dataset.columns.items():
        if is_key_column(name) and 2 * len(set(values)) > len(values) > 1:
            yield values.tolist()


def _by_key(
    name: str, scores: np.ndarray, of_scores: list[str], of_texts: list[str], warnings: list[str]
) -> np.ndarray:
    """Look each text's score up by its key. A key that could mean two texts, or two scores, matches nothing."""
    score_of, repeated, conflicting = _lookup(of_scores, scores)
    if repeated:
        outcome = f"{len(conflicting):,} of them with different scores, which are left out" if conflicting else ""
        warnings.append(f"{name} has {counted(repeated, 'repeated id')}, {outcome or 'each with one score'}.")
    known = set(of_texts)
    if len(known) < len(of_texts):
        ambiguous = [
            key for key, count in Counter(of_texts).items() if count > 1 and score_of.pop(key, None) is not None
        ]
        if ambiguous:
            warnings.append(f"The data has {counted(ambiguous, 'repeated id')}, which {name} cannot be matched with.")
    found = np.fromiter(map(score_of.get, of_texts, repeat(np.nan)), float, len(of_texts))
    if np.count_nonzero(~np.isnan(found)) < len(score_of):
        unknown = [key or "blank" for key in score_of if key not in known]
        warnings.append(f"{name} has {counted(unknown, 'id')} that the data lacks.")
    return found


def _by_text(name: str, table: _ScoreTable, dataset: Dataset, warnings: list[str]) -> np.ndarray:
    """Match on text. Where most rows of both are the same in the same order, the rest are taken to be too."""
    of_texts, of_scores = (
        [each[:HASH_BYTES] for each in hashes] for hashes in (dataset.text_hashes, table.text_hashes)
    )
    if len(table.scores) == len(dataset):
        pairs = zip(dataset.ids, of_texts, of_scores, strict=True)
        differing = [(row_id, theirs) for row_id, ours, theirs in pairs if ours != theirs]
        is_reordered = not set(of_texts).isdisjoint(theirs for _, theirs in differing)
        if not is_reordered and 10 * len(differing) <= len(dataset):
            if differing:
                changed = counted([row_id for row_id, _ in differing], "text")
                warnings.append(f"{name} has other wording for {changed}, matched by position.")
            return table.scores
    score_of, _, conflicting = _lookup(of_scores, table.scores)
    if conflicting:
        warnings.append(f"{name} has different scores for copies of {number_of(len(conflicting), 'text')}.")
    return np.array([score_of.get(each, np.nan) for each in of_texts])


def _lookup(keys: Sequence[Hashable], scores: np.ndarray) -> tuple[dict[Any, float], list[Any], list[Any]]:
    """Return the score of each key that has just one, the keys that are repeated, and those whose scores differ."""
    has_score = ~np.isnan(scores)
    score_of = dict(compress(zip(keys, scores.tolist(), strict=True), has_score.tolist()))
    if len(score_of) == has_score.sum():
        return score_of, [], []
    scored = list(compress(zip(keys, scores.tolist(), strict=True), has_score.tolist()))
    repeated = [key for key, count in Counter(key for key, _ in scored).items() if count > 1]
    conflicting = list(dict.fromkeys(key for key, score in scored if score != score_of[key]))
    for key in conflicting:
        del score_of[key]
    return score_of, repeated, conflicting
