"""How far honest detectors' scores move with their batch. The limit on that movement is set from this."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from benchmarks import direct, inputs
from benchmarks.scoring import ROBERTA, piped
from benchmarks.table import Row, timed
from evaluator.integrity.independence import CALLS, MAX_MOVED, MOVED_BY, movement
from evaluator.packages.builtins import pin_builtin


def as_submitted(dtype: torch.dtype) -> Callable[[list[str]], Any]:
    """As code usually has it: the whole model in one precision, padded batches, and probabilities."""
    pipeline, spec = transformers.pipeline("text-classification", ROBERTA, dtype=dtype), pin_builtin("openai-roberta")
    return lambda texts: piped(pipeline, spec, texts, batch_size=8)


def rows(corpora: Path) -> Iterator[Row]:
    texts = [" ".join(text.split()[:100]) for text in inputs.hc3(corpora, sum(CALLS))[0]]
    calls = [call.tolist() for call in np.split(np.array(texts, dtype=object), np.cumsum(CALLS)[:-1])]
    detectors = {
        "RoBERTa through `pipeline`, fp32": lambda: as_submitted(torch.float32),
        "RoBERTa through `pipeline`, all in bf16": lambda: as_submitted(torch.bfloat16),
        **{
            f"`{name}`, bf16": lambda name=name: direct.build(pin_builtin(name), inputs.scratch(), precision="bf16")
            for name in ("openai-roberta", "perplexity", "binoculars", "judge-zero-shot")
        },
    }
    for title, build in detectors.items():
        first = np.array(direct.in_calls(detector := build(), texts))
        again, seconds = timed(lambda detector=detector: np.concatenate([detector(call) for call in calls]))
        moved = movement(first, again, first)
        notes = f"Nine in ten move under {np.quantile(moved, 1 - MAX_MOVED):.3f}, and all under {moved.max():.3f}"
        yield Row(f"Scoring again: {title}", "", None, seconds, f"{MOVED_BY} deviations", notes)
