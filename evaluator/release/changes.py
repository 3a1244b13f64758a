"""Samples of what cleaning changed. Some are of hidden text, so all are kept in the metadata of hidden.parquet."""

import json
from collections.abc import Iterable

import pyarrow.parquet as pq
from pydantic import TypeAdapter, ValidationError

from evaluator.errors import InputError
from evaluator.records import Record
from evaluator.release.folder import HIDDEN, Release

METADATA_KEY = "detectboard.cleaning"


class ChangeSample(Record):
    """A part of a text, before and after one rule changed it. A public one has the whole cleaned `text` too."""

    source: str
    rule: str
    label: int
    is_hidden: bool
    before: str
    after: str
    text: str


def as_metadata(samples: Iterable[ChangeSample]) -> dict[str, str]:
    return {METADATA_KEY: json.dumps([sample.to_json() for sample in samples])}


def read_samples(release: Release) -> list[ChangeSample]:
    """Return a release's samples. One of format 1 has none."""
    stored = (pq.read_metadata(release.folder / HIDDEN).metadata or {}).get(METADATA_KEY.encode(), b"[]")
    try:
        return TypeAdapter(list[ChangeSample]).validate_json(stored)
    except ValidationError:
        raise InputError(f"The samples of cleaning in the release's {HIDDEN} cannot be read.") from None
