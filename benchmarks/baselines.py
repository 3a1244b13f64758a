"""The built-in families on HC3 texts, each beside a plain version that takes one text at a time in fp32.

    python -m benchmarks.baselines HC3_FOLDER [--texts N] [NAME ...]

Both sides score the same texts, with their models already loaded.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from benchmarks import direct
from benchmarks.plain import Plain, PlainStylometric
from benchmarks.scoring import sample
from benchmarks.timing import timed
from detectors.examples import Examples, Labelled
from detectors.features.classical import Classical
from detectors.features.names import STYLOMETRIC
from detectors.features.stylometric import Stylometric
from evaluator.packages.builtins import pin_builtin

# Each member, and the share of the texts that it gets: the slower, the fewer.
SHARES = {"perplexity": 1, "log-rank": 1, "fast-detectgpt": 1, "binoculars": 0.5, "contrast": 0.25}
SHARES |= {"judge-zero-shot": 0.25, "judge-few-shot": 0.125, "judge-cot": 0.125, "stylometric-xgboost": 0.5}
# SmolLM2's answers differ so little between texts that 16 bits reorder them, and the public check picks fp32.
IN_FP32 = ("judge-zero-shot", "judge-few-shot", "judge-cot")
STAND_INS = {"contrast": ["openai-community/gpt2-medium"]}


def sides(name: str, examples: Examples, scratch: Path) -> tuple[Callable[..., Any], Callable[[str], Any]]:
    spec = pin_builtin(name, STAND_INS.get(name, ()))
    models = direct.options_of(spec, scratch)["models"]
    if name.startswith("stylometric"):
        ours, plain = Stylometric(models, "fastest"), PlainStylometric(models)
        column = STYLOMETRIC.index("perplexity_mean")  # the one that precision can move most
        return lambda texts: np.nan_to_num(ours(texts)[:, column]), lambda t: np.nan_to_num(plain.features(t)[column])
    trained = direct.train(spec, examples, scratch) if spec.trains else None
    detector = direct.build(spec, scratch, trained, "fp32" if name in IN_FP32 else "fastest")
    theirs = Plain(models)
    if name == "judge-cot":
        return detector, lambda text: detector.combine(theirs.judge(detector, text), theirs.reply(detector, text))
    if name.startswith("judge"):
        return detector, lambda text: theirs.judge(detector, text)
    return detector, lambda text: theirs.likelihood(name, text)


def compare(name: str, texts: list[str], labels: np.ndarray, examples: Examples) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = sides(name, examples, Path(scratch))
    expected, their_seconds = timed(lambda: list(map(theirs, texts)))
    scores, seconds = timed(lambda: direct.in_calls(ours, texts))
    drift = roc_auc_score(labels, scores) - roc_auc_score(labels, expected)
    print(
        f"{name}, {len(texts)} texts: plain {len(texts) / their_seconds:.2f} texts/s, "
        f"Detectboard {len(texts) / seconds:.2f}, {their_seconds / seconds:.2f}x; "
        f"AUROC drift {drift:+.4f}, rank correlation {spearmanr(scores, expected)[0]:.4f}",
        flush=True,
    )


def main(folder: Path, count: int, names: list[str]) -> None:
    texts, labels = sample(folder, 5000)
    _, seconds = timed(lambda: Classical()(texts))
    words = np.mean([len(text.split()) for text in texts])
    print(f"classical features, {len(texts):,} texts of {words:.0f} words: {len(texts) / seconds:,.0f} texts/s")
    examples = Examples(Labelled(texts[-200:], labels[-200:].tolist(), texts[-200:]))
    for name in names or SHARES:
        size = round(count * SHARES[name])
        compare(name, texts[:size], labels[:size], examples)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--texts", type=int, default=128)
    parser.add_argument("names", nargs="*", metavar="NAME")
    arguments = parser.parse_intermixed_args()
    main(arguments.folder, arguments.texts, arguments.names)
