"""The files of texts that a release hands out, and the ids by which prediction files answer them."""

import hashlib
import tempfile
from functools import lru_cache
from pathlib import Path

from evaluator.data.predictions import Predictions, read_predictions
from evaluator.release.handout import handout_id, write_handout
from evaluator.reporting.thresholds import dev_texts
from leaderboard.home import home
from leaderboard.releases import files
from leaderboard.releases.models import Release


def splits_of(release: Release) -> list[str]:
    """List the splits that a release hands out. The reserve is never one."""
    if not release.handed_out_at:
        return []
    return ["test", "dev"] if ids_of(release, "dev") else ["test"]


def file_of(release: Release, split: str) -> Path:
    """Return this host's copy of a handout, writing it first if there is none."""
    secret_name = hashlib.sha256(release.order_secret.encode()).hexdigest()[:16]
    path = home("cache") / release.digest / f"handout-{split}-{secret_name}.jsonl"
    if not path.exists():
        texts = _texts(release, split)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            with draft.open("w", encoding="utf-8") as file:
                write_handout(file, release.order_secret, split, texts)
            draft.replace(path)
    return path


def ids_of(release: Release, split: str) -> list[str]:
    """Return the ids of a handout, in its order."""
    return _ids(release, release.order_secret, split)


def read_for(release: Release, path: Path) -> Predictions:
    """Read a prediction file that answers a release's handouts, or raise an `InputError`."""
    return read_predictions(path, ids_of(release, "test"), ids_of(release, "dev"))


@lru_cache(maxsize=8)
def _ids(release: Release, secret: str, split: str) -> list[str]:
    return sorted({handout_id(secret, split, text) for text in _texts(release, split)})


def _texts(release: Release, split: str) -> list[str]:
    """Return the test texts, or the dev texts that any detector would be given."""
    opened = files.fetch(release)
    return dev_texts(opened) if split == "dev" else opened.table("test", ["text"])["text"].to_pylist()
