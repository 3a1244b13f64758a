"""The unlabelled texts that an organiser gives to entrants, who send back a score for each."""

import hmac
import json
from collections.abc import Iterable
from typing import IO

import numpy as np

from evaluator.data.dataset import Slice
from evaluator.metrics.roc import Roc
from evaluator.release.copies import components, copy_pairs
from evaluator.release.folder import Release


def handout_id(secret: str, split: str, text: str) -> str:
    """Return a text's id in a handout. It is a keyed hash of the text, so it says nothing of a label or a group."""
    digest = hmac.digest(secret.encode(), f"handout {split}\n{text}".encode(), "sha256")
    return f"{split}-{digest.hex()[:16]}"


def write_handout(out: IO[str], secret: str, split: str, texts: Iterable[str]) -> None:
    """Write JSON Lines of `id` and `text`, in the order of the ids.

    Each text comes once, since the number of suites that hold it could tell its class.
    """
    text_by_id = {handout_id(secret, split, text): text for text in texts}
    for text_id in sorted(text_by_id):
        out.write(json.dumps({"id": text_id, "text": text_by_id[text_id]}) + "\n")


def copy_shortcuts(release: Release) -> dict[str, float]:
    """Return the AUROC on each ranked suite, whichever way it points, of counting a text's near copies in the handout.

    A detector sees one text at a time, but an entrant with a handout sees them all. Where one class is cut to several
    lengths for several suites, or has attacked copies, the count tells the classes apart.
    """
    test = release.split("test")
    texts = list(dict.fromkeys(test.texts))
    families = components(copy_pairs(texts), len(texts))
    copies_of = dict(zip(texts, np.bincount(families)[families].tolist(), strict=True))
    copies = np.array([copies_of[text] for text in test.texts], dtype=float)
    aurocs = {}
    for suite in release.ranked_suites:
        rows = release.rows_by_slice(test)[Slice(suite)]
        auroc = Roc(test.labels[rows], copies[rows]).auroc()
        aurocs[suite] = max(auroc, 1 - auroc)
    return aurocs
