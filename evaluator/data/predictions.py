"""Reading a prediction file, in RAID's form or PAN's, which must give one score to each text that was handed out."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evaluator.data.table import Table, Wanted
from evaluator.data.tables import MissingColumnsError, read_batches
from evaluator.data.wording import counted
from evaluator.errors import InputError

# Plain text only, so that the work of reading one is bounded by its size.
SUFFIXES = (".json", ".jsonl", ".csv", ".tsv")
# Room for an id and a score, however they are indented, and for a few other short fields.
MAX_BYTES_PER_TEXT = 300
# What RAID calls the score, and what PAN does.
SCORE_COLUMNS = ("score", "label")


class Predictions(NamedTuple):
    """Scores in the order of the ids that were asked for. `dev` is empty if the file has none of its ids."""

    test: np.ndarray
    dev: np.ndarray


def read_predictions(path: Path, test_ids: Sequence[str], dev_ids: Sequence[str] = ()) -> Predictions:
    """Read a score for every test id, and for either all of the dev ids or none.

    Unlike `join_scores`, it never guesses or leaves a text out, since every entry must be measured on the same texts.
    One error names all the ids that are unknown, repeated or missing.
    """
    ids, scores = _read_rows(path)
    score_of = dict(zip(ids, scores, strict=True))
    known = {*test_ids, *dev_ids}
    if known.isdisjoint(score_of):
        raise InputError(
            f"No id of {path.name} is one of this release's. It has {counted(_shown(ids), 'id')}, and the texts "
            f"have ids such as {test_ids[0]}. Score the file that this release hands out, and keep its ids."
        )
    has_dev = any(text_id in score_of for text_id in dev_ids)

    def unscored(wanted: Sequence[str]) -> list[str]:
        return sorted(text_id for text_id in wanted if math.isnan(score_of.get(text_id, math.nan)))

    faults = []
    if missing := unscored(test_ids):
        faults.append(f"It is missing the score of {counted(missing, 'test text')}.")
    if has_dev and (missing := unscored(dev_ids)):
        faults.append(f"It is missing the score of {counted(missing, 'dev text')}: give all of those, or none.")
    if unknown := [text_id for text_id in score_of if text_id not in known]:
        faults.append(f"It has {counted(_shown(unknown), 'unknown id')}.")
    if repeated := [text_id for text_id, count in Counter(ids).items() if count > 1]:
        faults.append(f"It has {counted(_shown(repeated), 'repeated id')}.")
    if faults:
        raise InputError(" ".join([f"{path.name} does not match the texts.", *faults]))
    return Predictions(
        test=np.array([score_of[text_id] for text_id in test_ids]),
        dev=np.array([score_of[text_id] for text_id in dev_ids] if has_dev else []),
    )


def _read_rows(path: Path) -> tuple[list[str], list[float]]:
    """Return a file's ids and scores. A blank score is NaN."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"The name of a prediction file must end in one of {', '.join(SUFFIXES)}.")
    columns: list[str] = []
    for column in SCORE_COLUMNS:
        try:
            return _rows_of(list(read_batches(path, Wanted(("id", column)), path.name)), column)
        except MissingColumnsError as error:
            columns = list(error.table.columns)
    raise InputError(
        f"Each row of {path.name} needs an id, and a score (as for RAID) or a label (as for PAN). "
        f"It has: {', '.join(columns):.200}."
    )


def _rows_of(tables: list[Table], column: str) -> tuple[list[str], list[float]]:
    ids = [text_id for table in tables for text_id in table.names("id")]
    return ids, [score for table in tables for score in table.scores(column)[0].tolist()]


def _shown(ids: list[str]) -> list[str]:
    """Make ids fit to show. JSON can hold half of a surrogate pair, which no page can."""
    return [text_id.encode(errors="replace").decode() or "blank" for text_id in ids]
