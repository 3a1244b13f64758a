"""What a run's scores on the public dev split give: its threshold, its public figures and its worst mistakes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evaluator.metrics.delong import placements
from evaluator.metrics.operating import dev_threshold
from evaluator.metrics.reading import Reading
from evaluator.releases.folder import Release
from evaluator.releases.slices import Slice

MISTAKES_PER_CLASS = 3
# A text that may be passed on is shown at some length. One that is only published elsewhere gets a short quotation.
SHARED_WORDS, QUOTED_WORDS = 90, 25


def public_findings(release: Release, score_of: Mapping[str, float], reading: Reading) -> dict[str, Any]:
    """`score_of` covers the dev texts of the checked suites."""
    texts, labels = release.examples("dev")
    oriented = dict(zip(texts, reading.oriented(np.array([score_of[text] for text in texts])).tolist(), strict=True))
    dev, aurocs = release.split("dev"), {}
    rows_of = release.rows_by_slice(dev)
    for suite in release.checked_suites:
        if len(set(sides := dev.labels[rows := rows_of.get(Slice(suite), np.arange(0))])) == 2:
            aurocs[suite] = round(float(placements(sides, np.array([oriented[dev.texts[r]] for r in rows])).mean()), 4)
    return {
        "threshold": dev_threshold(np.array(list(oriented.values()))[labels == 0]),
        "dev_humans": int((labels == 0).sum()),
        "dev_auroc": aurocs,
        "mistakes": _mistakes(release, oriented, score_of, reading),
    }


def _mistakes(
    release: Release, oriented: dict[str, float], score_of: Mapping[str, float], reading: Reading
) -> dict[str, list[dict[str, Any]]]:
    """Text that the operator holds privately or has sealed is never shown, although it is in a public split."""
    words = {
        source["name"]: SHARED_WORDS if source["redistribute"] else QUOTED_WORDS
        for source in release.manifest["sources"]
        if source["redistribute"] or (source["exposure"] == "public-source" and not source.get("sealed"))
    }
    rows = {r["text"]: r for r in release.table("dev").to_pylist() if r["source"] in words and r["text"] in oriented}
    ordered = sorted(rows.values(), key=lambda row: oriented[row["text"]])

    def shown(row: dict[str, Any]) -> dict[str, Any]:
        pieces, most = row["text"].split(), words[row["source"]]
        chances = reading.probabilities(np.array([score_of[row["text"]]]))
        assert chances is not None
        quotation = " ".join(pieces[:most])[:1000].replace("\0", "") + (" …" if len(pieces) > most else "")
        return {"text": quotation, "probability": round(float(chances[0]), 4)} | {
            name: row[name] for name in ("suite", "source", "generator")
        }

    return {
        "human": [shown(row) for row in [row for row in ordered[::-1] if not row["label"]][:MISTAKES_PER_CLASS]],
        "machine": [shown(row) for row in [row for row in ordered if row["label"]][:MISTAKES_PER_CLASS]],
    }
