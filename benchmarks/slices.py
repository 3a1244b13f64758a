"""A release's figures on every slice: point values beside RAID's evaluation, and the whole report at a large size."""

import json
import subprocess
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import inputs
from benchmarks.table import Row, timed
from evaluator.data.dataset import Dataset
from evaluator.metrics.scale import ScoreScale
from evaluator.reporting.estimates import measure_suites
from evaluator.reporting.report import report

RAID = Path(__file__).parents[1] / ".venv/raid"
RAIDS_SIDE = """
import json, sys, time, pandas, raid
frame = pandas.DataFrame(json.load(sys.stdin))
results = frame[["id", "score"]].to_dict("records")
facets = ("model", "attack", "decoding", "repetition_penalty")
started = time.perf_counter()
estimates = raid.run_evaluation(results, frame)["scores"]
whole = {s["domain"]: s["auroc"] for s in estimates if {s[facet] for facet in facets} == {"all"}}
print(json.dumps([time.perf_counter() - started, len(estimates), whole]))
"""


def noisy_scores(split: Dataset) -> np.ndarray:
    """These measure no detector. A text always gets the same one."""
    return np.array([zlib.crc32(text.encode()) / 2**32 for text in split.texts]) * 0.7 + 0.3 * split.labels


def raid_python() -> Path:
    """Return a Python that has raid-bench, installing one on first use."""
    if not (python := RAID / "bin/python").exists():  # it needs old versions of NumPy and scikit-learn
        subprocess.run([sys.executable, "-m", "venv", RAID], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "--quiet", "raid-bench==0.2.0"], check=True, capture_output=True
        )
    return python


def raid(split: Dataset, scores: np.ndarray) -> list:
    columns = {"id": list(range(len(scores))), "score": scores.tolist(), "domain": split.columns["suite"].tolist()}
    columns["model"] = np.where(split.labels, split.columns["generator"], "human").tolist()
    columns["attack"] = [attack or "none" for attack in split.columns["attack"]]
    columns |= {"decoding": ["sampling"] * len(scores), "repetition_penalty": ["no"] * len(scores)}
    done = subprocess.run(
        [raid_python(), "-c", RAIDS_SIDE], input=json.dumps(columns), text=True, capture_output=True, check=True
    )
    return json.loads(done.stdout)


def rows(corpora: Path) -> Iterator[Row]:
    release = inputs.release("corpora", corpora)
    split = release.split("test")
    their_seconds, their_slices, aurocs = raid(split, scores := noisy_scores(split))
    estimates, seconds = timed(lambda: measure_suites(release, split, scores, ScoreScale(), resamples=0))
    gap = max(abs(estimates[suite].values[0] - aurocs[suite]) for suite in ("hc3", "eli5", "cross-llm"))
    notes = f"{len(estimates)} slices of five metrics, against RAID's {their_slices} of two; AUROC differs by {gap:.0e}"
    yield Row(
        f"All slices, point values, {len(scores):,} texts",
        "RAID's `run_evaluation`",
        their_seconds,
        seconds,
        "20",
        notes,
    )

    rows = np.arange(50_000) % len(scores)
    groups = [f"{n // len(scores)}{split.groups[row]}" for n, row in enumerate(rows)]
    columns = {name: column[rows] for name, column in split.columns.items()}
    large = Dataset([f"{n} {split.texts[row]}" for n, row in enumerate(rows)], split.labels[rows], groups, columns)
    dev = release.split("dev")
    dev_scores = dict(zip(dev.texts, noisy_scores(dev).tolist(), strict=True))
    reports, seconds = timed(lambda: report(release, large, noisy_scores(large), ScoreScale(), 0.7, dev_scores))
    yield Row("All slices, intervals and curves, 50,000 texts", "", None, seconds, "15 s", f"{len(reports)} slices")
