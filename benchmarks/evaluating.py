"""The whole `evaluate` command beside the usual script, each from its start to its finish, on long texts."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from huggingface_hub import constants

from benchmarks import inputs
from benchmarks.scoring import ROBERTA, best_pipeline
from benchmarks.table import Row, timed

MANY, FEW, TUNING_TEXTS = 330, 50, 6
WORDS = 200


def run(*arguments: object, **environment: str) -> tuple[str, float]:
    """Run a module, and return what it printed and its seconds."""
    command = [sys.executable, "-m", *map(str, arguments)]
    return timed(
        lambda: subprocess.run(command, env=os.environ | environment, check=True, capture_output=True, text=True).stdout
    )


def rows(corpora: Path) -> Iterator[Row]:
    # An empty cache, so that the first command is the model's first use. The models stay where they are.
    cache = {"XDG_CACHE_HOME": str(inputs.scratch()), "HF_HOME": constants.HF_HOME}

    def evaluate(data: Path, expected: str) -> tuple[float, str]:
        printed, seconds = run("detectboard", "evaluate", ROBERTA, "--data", data, "--json", **cache)
        report = json.loads(printed)
        drift = report["metrics"]["auroc"]["value"] - float(expected)
        return seconds, f"{report['precision']}. Drift: AUROC {drift:+.4f}"

    texts, labels = inputs.essays(corpora, MANY, WORDS)
    data = inputs.as_csv(texts, labels)
    expected, theirs = run("benchmarks.usual_script", ROBERTA, data)
    ours, notes = evaluate(data, expected)
    yield Row(f"`evaluate`, {MANY} texts, first use", "The script, defaults", theirs, ours, "3", notes)
    if any(Path(cache["XDG_CACHE_HOME"]).rglob("*.json")):  # without 16 bits there is nothing to remember
        ours, notes = evaluate(data, expected)
        yield Row("The same, later", "The script, defaults", theirs, ours, "3.5", notes)

    texts, labels = texts[:FEW], labels[:FEW]
    data, (dtype, batch) = inputs.as_csv(texts, labels), best_pipeline(ROBERTA, texts[:TUNING_TEXTS])
    precision = str(dtype).removeprefix("torch.")
    expected, theirs = run("benchmarks.usual_script", ROBERTA, data, precision, batch)
    ours, notes = evaluate(data, expected)
    yield Row(f"`evaluate`, {FEW} texts", f"The script, {precision}, batch {batch}", theirs, ours, "1", notes)
