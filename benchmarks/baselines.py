"""The built-in families on HC3 texts, each beside a plain version that takes one text at a time in fp32.

Both sides score the same texts, with their models already loaded. Ours runs in a child process, as a worker has it.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks import direct, inputs
from benchmarks.plain import Plain
from benchmarks.plain_stylometry import PlainStylometric
from benchmarks.table import Row, drift, timed
from detectors.examples import Examples, Labelled
from detectors.features.classical import Classical
from detectors.features.names import STYLOMETRIC
from detectors.features.stylometric import Stylometric
from detectors.registry import BUILTINS
from evaluator.metrics.bootstrap import measure
from evaluator.packages.builtins import pin_builtin

# Each member, with its texts and its target. The slower it is, the fewer texts it gets.
MEMBERS = {
    "perplexity": (96, "4"),
    "log-rank": (64, "3.5"),
    "fast-detectgpt": (64, "4"),
    "binoculars": (48, "4"),
    "contrast": (24, "3.5"),
    "judge-zero-shot": (24, "3.5"),
    "judge-few-shot": (12, "3.5"),
    "judge-cot": (12, "3.5"),
    "stylometric-xgboost": (64, "3"),
}
# SmolLM2's answers differ so little between texts that 16 bits reorder them, and the public check picks fp32.
IN_FP32 = ("judge-zero-shot", "judge-few-shot", "judge-cot")
STAND_INS = {"contrast": ["openai-community/gpt2-medium"]}

Timed = tuple[np.ndarray, float]


def stylometric(models: list[str], texts: list[str]) -> tuple[Timed, Timed]:
    """Both give the one feature that precision can move most."""
    ours, plain, column = Stylometric(models, "fastest"), PlainStylometric(models), STYLOMETRIC.index("perplexity_mean")
    return (
        timed(lambda: -np.nan_to_num(ours(texts)[:, column])),
        timed(lambda: -np.nan_to_num([plain.features(text)[column] for text in texts])),
    )


def sides(name: str, texts: list[str], examples: Examples) -> tuple[Timed, Timed]:
    """Our scores and the peer's, higher meaning machine, each with its seconds."""
    spec, scratch = pin_builtin(name, STAND_INS.get(name, ())), inputs.scratch()
    models = direct.options_of(spec, scratch)["models"]
    if name.startswith("stylometric"):
        return stylometric(models, texts)
    trained = direct.train(spec, examples, scratch) if spec.trains else None
    with direct.start(spec, scratch, trained, "fp32" if name in IN_FP32 else "fastest") as scorer:
        ours = timed(lambda: scorer.score_scale.oriented(scorer.score(texts).values))
    plain = Plain(models)
    judge = direct.build(spec, scratch, trained, "fp32") if BUILTINS[name].is_judge else None

    def theirs(text: str) -> float:
        if judge is None:
            return plain.likelihood(name, text)
        logit = plain.judge(judge, text)
        return judge.combine(logit, plain.reply(judge, text)) if name == "judge-cot" else logit

    return ours, timed(lambda: scorer.score_scale.oriented(np.array(list(map(theirs, texts)))))


def compare(name: str, texts: list[str], labels: np.ndarray, examples: Examples) -> Row:
    (scores, seconds), (expected, their_seconds) = sides(name, texts, examples)
    notes = f"{len(texts) / seconds:.1f} texts/s; rank correlation {spearmanr(scores, expected)[0]:.3f}. "
    notes += drift(*(measure(labels, each).values for each in (scores, expected)))
    return Row(f"`{name}`, {len(texts)} texts", "A one-text fp32 loop", their_seconds, seconds, MEMBERS[name][1], notes)


def rows(corpora: Path) -> Iterator[Row]:
    texts, labels = inputs.hc3(corpora, 5000)
    _, seconds = timed(lambda: Classical()(texts))
    yield Row(
        "Classical features, 5,000 texts", "", None, seconds, "3,000 texts/s", f"{len(texts) / seconds:,.0f} texts/s"
    )
    examples = Examples(Labelled(texts[-200:], labels[-200:].tolist(), texts[-200:]))
    for name, (count, _) in MEMBERS.items():
        yield compare(name, texts[:count], labels[:count], examples)
