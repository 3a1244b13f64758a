"""A Hub classifier on HC3 texts, beside `transformers.pipeline` at its defaults.

    python -m benchmarks.scoring HC3_FOLDER [--texts N] [--model ID]

Both sides score the same distinct texts. Detectboard's side is a whole `evaluate --sandbox`, timed by stage.
"""

import argparse
import random
import time
from pathlib import Path

import numpy as np
import torch
import transformers

from benchmarks.timing import timed
from detectors import hardware
from evaluator.corpora.sources import read_source
from evaluator.metrics.bootstrap import measure
from evaluator.metrics.names import METRICS
from evaluator.packages.weights import pin_weights
from evaluator.releases.context import Context
from evaluator.releases.recipe import Source
from evaluator.scoring.check import CHECK_TEXTS
from evaluator.scoring.local import LocalRun


def sample(folder: Path, count: int) -> tuple[list[str], np.ndarray]:
    rows = read_source("hc3", Source(layout="hc3"), Context(b"", folder, folder)).rows
    chosen = random.Random(1).sample(sorted({row.text: row.label for row in rows if row.text}.items()), count)
    return [text for text, _ in chosen], np.array([label for _, label in chosen])


def ceiling(pipeline: transformers.Pipeline, texts: list[str], dtype: torch.dtype) -> float:
    """Texts per second if the model did nothing but its linear layers, at this machine's best rate for them."""
    layers = [module for module in pipeline.model.base_model.modules() if isinstance(module, torch.nn.Linear)]
    tokens = sum(map(len, pipeline.tokenizer(texts, truncation=True)["input_ids"])) / len(texts)
    left, right = torch.randn(1024, 768).to(dtype), torch.randn(3072, 768).to(dtype)
    best = min(timed(lambda: torch.nn.functional.linear(left, right))[1] for _ in range(100))
    return (1024 * 768 * 3072 / best) / (tokens * sum(layer.weight.numel() for layer in layers))


def main(folder: Path, count: int, model: str, machine_classes: list[int] | None) -> None:
    texts, labels = sample(folder, count)
    spec = pin_weights(model, machine_classes)
    transformers.logging.set_verbosity_error()
    pipeline, loading = timed(lambda: transformers.pipeline("text-classification", model))
    outputs, theirs = timed(lambda: pipeline(texts, truncation=True, top_k=None))
    names = {pipeline.model.config.id2label[index] for index in spec.machine_classes or []}
    expected = np.array([sum(c["score"] for c in classes if c["label"] in names) for classes in outputs])

    stages: dict[str, float] = {}
    run = LocalRun(spec, sandbox=True, on_stage=lambda stage: stages.update({stage: time.perf_counter()}))
    outcome, whole = timed(lambda: run.score(texts, labels))
    checked = max(CHECK_TEXTS, outcome.check.fidelity.texts if outcome.check.fidelity else 0)
    ours = (count - checked) / (time.perf_counter() - stages["Scoring"])  # the check's own texts are not scored again

    precision, device = outcome.provenance["precision"], outcome.provenance["device"]
    print(f"{model} on {count:,} HC3 texts; {device}; {torch.get_num_threads()} threads; {precision}")
    print(f"Scoring: pipeline {count / theirs:.1f} texts/s, Detectboard {ours:.1f}, {ours * theirs / count:.2f}x")
    theirs += loading
    print(f"With loading, sandbox and checks: {theirs:.0f} s against {whole:.0f} s, {theirs / whole:.2f}x")
    if device.startswith("cpu"):
        limit = ceiling(pipeline, texts, hardware.DTYPES[precision])
        print(f"Matrix-multiply ceiling: {limit:.1f} texts/s, of which Detectboard reaches {ours / limit:.0%}")
    probabilities = outcome.check.reading.probabilities(outcome.scores)
    drift = measure(labels, outcome.scores, probabilities).values - measure(labels, expected, expected).values
    print("Drift:", ", ".join(f"{metric.label} {value:+.4f}" for metric, value in zip(METRICS, drift, strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--model", default="openai-community/roberta-base-openai-detector")
    parser.add_argument("--machine-class", type=int, action="append")
    main(*vars(parser.parse_args()).values())
