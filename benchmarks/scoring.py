"""A Hub classifier on distinct texts, beside `transformers.pipeline` at its defaults.

Detectboard's side is a whole `evaluate --sandbox`, timed by stage.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
import torch
import transformers

from benchmarks import inputs
from benchmarks.table import Row, drift, timed
from detectors import hardware
from detectors.packed import PackedLinear
from evaluator.local.run import LocalRun
from evaluator.metrics.bootstrap import measure
from evaluator.packages.spec import Spec
from evaluator.packages.weights import pin_weights
from evaluator.scoring.check import CHECK_TEXTS

ROBERTA = "openai-community/roberta-base-openai-detector"
# Another architecture, which detects nothing and which nothing was tuned on.
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
CEILING_TRIES = 100


def piped(pipeline: Any, spec: Spec, texts: list[str], **options: Any) -> np.ndarray:
    """The probability of the machine classes."""
    names = {pipeline.model.config.id2label[index] for index in spec.machine_classes or []}
    outputs = pipeline(
        texts,
        truncation=True,
        top_k=None,
        function_to_apply="sigmoid" if pipeline.model.config.num_labels == 1 else "softmax",
        **options,
    )
    return np.array([min(1, sum(c["score"] for c in classes if c["label"] in names)) for classes in outputs])


def best_pipeline(model: str, texts: list[str], batches: tuple[int, ...] = (1, 4, 16)) -> tuple[torch.dtype, int]:
    spec, seconds = pin_weights(Path(model) if Path(model).is_dir() else model, [0]), {}
    for dtype in (torch.float32, torch.bfloat16):
        pipeline = transformers.pipeline("text-classification", model, dtype=dtype)
        piped(pipeline, spec, texts[:4])
        for batch in batches:
            seconds[dtype, batch] = timed(lambda p=pipeline, b=batch: piped(p, spec, texts, batch_size=b))[1]
    return min(seconds, key=seconds.__getitem__)


def ceiling(pipeline: transformers.Pipeline, texts: list[str], dtype: torch.dtype) -> float:
    """Texts per second if the model did nothing but its linear layers, at the best rate of either library."""
    layers = [module for module in pipeline.model.base_model.modules() if isinstance(module, torch.nn.Linear)]
    tokens = sum(map(len, pipeline.tokenizer(texts, truncation=True)["input_ids"])) / len(texts)
    left, plain = torch.randn(1024, 768).to(dtype), torch.nn.Linear(768, 3072, False, dtype=dtype).requires_grad_(False)
    rivals = [plain, PackedLinear(plain.weight, None, dtype)] if torch.backends.mkldnn.is_available() else [plain]
    best = min(timed(lambda layer=layer: layer(left))[1] for layer in rivals for _ in range(CEILING_TRIES))
    return (1024 * 768 * 3072 / best) / (tokens * sum(layer.weight.numel() for layer in layers))


def compare(
    title: str, model: str, texts: list[str], labels: np.ndarray, target: str, *, sandbox: bool = True
) -> Iterator[Row]:
    spec = pin_weights(Path(model) if Path(model).is_dir() else model, [0])
    pipeline, loading = timed(lambda: transformers.pipeline("text-classification", model))
    expected, theirs = timed(lambda: piped(pipeline, spec, texts))

    stages: dict[str, float] = {}
    run = LocalRun(spec, sandbox=sandbox, on_stage=lambda stage: stages.update({stage: time.perf_counter()}))
    outcome, whole = timed(lambda: run.score(texts, labels))
    checked = max(CHECK_TEXTS, outcome.check.fidelity.texts if outcome.check.fidelity else 0)
    # The check's own texts are not scored again.
    ours = (
        (stages.get("Testing its integrity", time.perf_counter()) - stages["Scoring"])
        * len(texts)
        / (len(texts) - checked)
    )

    precision, probabilities = outcome.provenance.precision, outcome.check.score_scale.probabilities(outcome.scores)
    notes = f"{precision} on {outcome.provenance.device.partition(':')[0]}; {len(texts) / ours:.1f} texts/s"
    if outcome.provenance.device.startswith("cpu"):
        notes += f", {len(texts) / ours / ceiling(pipeline, texts, hardware.DTYPES[precision]):.0%} of the ceiling"
    notes += ". " + drift(
        measure(labels, outcome.scores, probabilities).values, measure(labels, expected, expected).values
    )
    yield Row(title, "`pipeline`, defaults", theirs, ours, target, notes)
    yield Row("The same with loading, sandbox and checks", "`pipeline`, defaults", theirs + loading, whole, "")


def rows(corpora: Path) -> Iterator[Row]:
    transformers.logging.set_verbosity_error()
    yield from compare("RoBERTa, 600 HC3 texts", ROBERTA, *inputs.hc3(corpora, 600), "4")
    news = inputs.release("corpora", corpora).labelled("test", pc.field("domain") == "xsum").balanced_sample(200, 1)
    yield from compare("DistilBERT, 400 news texts", DISTILBERT, news.texts, np.array(news.labels), "4")
