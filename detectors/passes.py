"""Sharing one pass of a model over some texts among the detectors that read it.

Such a detector works in two steps. `extract` runs the model, and gives the same features for every detector of the
pass. `score_features` is the cheap step that sets them apart.
"""

import hashlib
import json
import tempfile
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Features(NamedTuple):
    """A row of numbers for each text, and how many of the texts were longer than the model reads at once."""

    table: np.ndarray
    truncated: int


Extract = Callable[[list[str]], Features]


class PassCache:
    """Keeps the features of whole calls in a `folder` that serves one pass of one model. With none, it keeps nothing.

    A text's features move in their last digits with the rest of its batch. So only a call of the very same texts is
    answered from here, and a detector gets exactly what it would have computed. `seconds_saved` is how long
    that would have taken.
    """

    def __init__(self, folder: Path | str | None) -> None:
        self.folder = Path(folder) if folder else None
        self.seconds_saved = 0.0

    def features(self, texts: list[str], precision: str | None, extract: Extract) -> Features:
        """Return the features that are kept for these texts, or else extract and keep them."""
        if self.folder is None:
            return extract(texts)
        file = self.folder / f"{hashlib.sha256(json.dumps([precision, texts]).encode()).hexdigest()}.npz"
        with suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile), file.open("rb") as stored:
            arrays = np.load(stored)
            features = Features(arrays["table"], int(arrays["truncated"]))
            self.seconds_saved += float(arrays["seconds"])
            return features
        started = time.monotonic()
        features = extract(texts)
        with suppress(OSError):  # the next detector will only have more to do
            _save(features, time.monotonic() - started, file)
        return features


def _save(features: Features, seconds: float, file: Path) -> None:
    """Write a file that appears whole or not at all, since other workers read the folder."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as drafts:
        draft = Path(drafts, file.name)
        np.savez(draft, table=features.table, truncated=features.truncated, seconds=seconds)
        draft.replace(file)
