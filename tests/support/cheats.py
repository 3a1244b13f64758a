"""Submissions that know a release's texts."""

import json
from pathlib import Path

from benchmarks import lookups
from evaluator.release.folder import HIDDEN_SPLITS
from tests.support.code import write_zip

ENTRY = "lookups:Submitted"


def labels_in(release, *splits):
    found = release.split(*splits)
    return dict(zip(found.texts, found.labels.tolist(), strict=True))


def write_table(path, release, table="whole texts", known=None):
    """With nothing `known`, it is an honest detector trained on the public text."""
    known = labels_in(release, "dev", *HIDDEN_SPLITS) if known is None else known
    data = {"table": table, "known": known, "train": labels_in(release, "train")}
    return write_zip(path, {"lookups.py": Path(lookups.__file__).read_text(), "known.json": json.dumps(data)})
