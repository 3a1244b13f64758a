"""Writes the starter release's machine texts: `python -m evaluator.generation.starter fixtures/starter`."""

import json
import sys
from collections import Counter
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from rich.progress import track

from evaluator.corpora import sotu
from evaluator.generation.local import LocalGenerator
from evaluator.generation.screening import rejection, tidy
from evaluator.generation.tasks import TASKS

SEED = 42
BATCH = 48
REVISIONS = {
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
    "HuggingFaceTB/SmolLM2-135M": "93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
}
GPT2, SMALL, INSTRUCT = REVISIONS


class Step(NamedTuple):
    """One task, applied to the human paragraphs or to an earlier task's texts. Its models share the inputs."""

    task: str
    source: str
    models: list[str]
    attack: str = ""


STEPS = [
    Step("continuation", "human", [GPT2, SMALL]),
    Step("paraphrase", "human", [INSTRUCT]),
    Step("L1", "continuation", [INSTRUCT], attack="L1"),
    Step("L2", "L1", [INSTRUCT], attack="L2"),
]


def write_starter(folder: Path) -> None:
    texts = {"human": dict(sotu.paragraphs())}
    steps = []
    for step in STEPS:
        rows, record = _run(step, texts[step.source])
        texts[step.task] = {row["group"]: row["text"] for row in rows}
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        (folder / f"{step.task}.jsonl").write_text("".join(lines), encoding="utf-8")
        steps.append(record)
    versions = {name: version(name) for name in ("sotu", "torch", "transformers")}
    provenance = {"seed": SEED, "batch": BATCH, "versions": versions, "revisions": REVISIONS, "steps": steps}
    (folder / "provenance.json").write_text(json.dumps(provenance, indent=2) + "\n")


def _run(step: Step, inputs: dict[str, str]) -> tuple[list[dict[str, str]], dict[str, Any]]:
    task, rows, outcomes = TASKS[step.task], [], Counter[str]()
    for turn, model in enumerate(step.models):
        generator = LocalGenerator(model, REVISIONS[model])
        groups = sorted(list(inputs)[turn :: len(step.models)], key=lambda group: len(inputs[group]))
        for start in track(range(0, len(groups), BATCH), f"{step.task}: {model}"):
            batch = groups[start : start + BATCH]
            for group, output in zip(batch, generator(task, [inputs[g] for g in batch], SEED + start), strict=True):
                text = tidy(output)
                reason = rejection(text, inputs[group], rewrite=task.rewrite)
                outcomes[reason or "kept"] += 1
                if not reason:
                    rows.append(
                        {"group": group, "label": "machine", "generator": model, "attack": step.attack, "text": text}
                    )
    record = {**step._asdict(), "settings": asdict(task), "precision": generator.precision, "outcomes": outcomes}
    return sorted(rows, key=lambda row: row["group"]), record


if __name__ == "__main__":
    write_starter(Path(sys.argv[1]))
