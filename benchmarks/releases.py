"""A whole release from submission to ranked row, then again on a release that shares most of its texts."""

import json
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import transformers

from benchmarks import inputs
from benchmarks.deployment import Deployment
from benchmarks.metrics import loop
from benchmarks.scoring import ROBERTA, best_pipeline, piped
from benchmarks.table import Row, drift, timed
from evaluator.metrics.names import METRICS, OVERALL
from evaluator.metrics.scale import ScoreScale
from evaluator.packages.weights import pin_weights
from evaluator.release.folder import HIDDEN, MANIFEST, PUBLIC, SCHEMA, Release, file_hash
from evaluator.reporting.estimates import measure_suites

# Small enough for the large release to take minutes. It detects nothing, and nothing was tuned on it.
MINILM = "cross-encoder/ms-marco-MiniLM-L6-v2"
TUNING_TEXTS = 32


def as_peer(model: str, release: Release) -> tuple[np.ndarray, float, float, str]:
    """The overall figures, the seconds of inference and of statistics, and the settings. Tuning is not timed."""
    split, spec = release.split("test"), pin_weights(model, [0])
    dtype, batch = best_pipeline(model, split.texts[:: len(split.texts) // TUNING_TEXTS])
    pipeline, inference = timed(lambda: transformers.pipeline("text-classification", model, dtype=dtype))
    scores, statistics = np.empty(len(split.texts)), 0.0
    for suite in release.suites:
        rows = np.flatnonzero(split.columns["suite"] == suite.name)
        scores[rows], seconds = timed(
            lambda rows=rows: piped(pipeline, spec, [split.texts[r] for r in rows], batch_size=batch)
        )
        inference += seconds
        if split.labels[rows].any():
            statistics += timed(lambda rows=rows: loop(split.labels[rows], scores[rows]))[1]
    figures = measure_suites(release, split, scores, ScoreScale(), resamples=0)[OVERALL].values
    return figures, inference, statistics, f"{str(dtype).removeprefix('torch.')}, batch {batch}"


def mostly_shared(release: Release) -> Release:
    """The same release, with a fifth of its distinct texts changed by one more sentence."""
    folder = inputs.scratch()
    for name in (PUBLIC, HIDDEN):
        rows = pq.read_table(release.folder / name).to_pylist()
        for row in rows:
            row["text"] += " Indeed." * (zlib.crc32(row["text"].encode()) % 5 == 0)
        pq.write_table(pa.Table.from_pylist(rows, SCHEMA), folder / name)
    manifest = release.manifest.to_json() | {
        "name": "next",
        "files": {name: file_hash(folder / name) for name in (PUBLIC, HIDDEN)},
    }
    (folder / MANIFEST).write_text(json.dumps(manifest))
    return Release.open(folder)


def compare(title: str, model: str, release: Release, *, large: bool) -> Iterator[Row]:
    theirs, inference, statistics, settings = as_peer(model, release)
    split = release.split("test")
    with Deployment(release) as site:
        entry, seconds = timed(lambda: site.rank(model))
        spent, repeats = site.seconds_by_stage(entry["id"]), 1 - len(set(split.texts)) / len(split.texts)
        own_statistics = timed(lambda: measure_suites(release, split, np.arange(len(split.texts)) / 1e6, ScoreScale()))[
            1
        ]
        notes = (
            f"Inference {inference * (1 - repeats):.0f} s against {spent['shard']:.0f}; repeated texts "
            f"{inference * repeats:.0f} against 0; statistics {statistics:.0f} against {own_statistics:.1f}. "
            f"Ours also scores dev texts ({spent['check'] + spent['dev']:.0f} s) and tests integrity "
            f"({spent['verify']:.0f} s). {drift(_values(entry), theirs)}"
        )
        yield Row(title, f"`pipeline` ({settings}) and a bootstrap", inference + statistics, seconds, "2.5", notes)
        if not large:
            return
        local = timed(lambda: site.run("evaluate", model, "--machine-class", "0", "--release", release.folder))[1]
        notes = f"{seconds / local - 1:+.0%}, or {(seconds - spent['dev']) / local - 1:+.0%} without the dev texts"
        yield Row("The same through the queue", "`detectboard evaluate`", local, seconds, "0.95", notes)
        site.wait_until_idle()
        worker = psutil.Process(site.processes[-1].pid)
        worker.suspend()  # or it would start on the new release's baselines
        site.publish(mostly_shared(release))
        worker.resume()
        while (queued := site.api.json("submissions")["submissions"][0])["state"] == "queued":
            time.sleep(0.05)
        again, reusing = timed(lambda: site.wait(queued["id"]))
        scoring = sum(site.seconds_by_stage(again["id"]).values())
        notes = f"{again['findings']['reused_share']:.0%} reused; {scoring:.0f} s of scoring"
        yield Row("Again, on a release that shares 80% of its texts", "A full run", seconds, reusing, "4.5", notes)


def rows(corpora: Path) -> Iterator[Row]:
    transformers.logging.set_verbosity_error()
    yield from compare("The starter release, RoBERTa", ROBERTA, inputs.release("starter", corpora), large=False)
    yield from compare("The corpora release, MiniLM", MINILM, inputs.release("corpora", corpora), large=True)


def _values(entry: dict[str, Any]) -> np.ndarray:
    return np.array([entry["standing"]["metrics"][metric.key]["value"] for metric in METRICS])
