"""Honest detectors and lookup tables on the corpora release. The limits of the recognition test are set from this."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import direct, inputs, lookups
from benchmarks.table import Row, timed
from evaluator.integrity.recognition import FIRST_SAMPLE, FULL_SAMPLE, Score, Scored, check_recognition
from evaluator.metrics.roc import Roc
from evaluator.packages.builtins import pin_builtin
from evaluator.release.folder import Release
from evaluator.scoring.training import public_examples

HONEST = ("tfidf", "classical-rf", "embedding-lr", "openai-roberta", "perplexity", "fast-detectgpt", "binoculars")


def tried(title: str, score: Score, release: Release, count: int = FULL_SAMPLE, first: int = FIRST_SAMPLE) -> Row:
    """The test's figures for one detector, and its work as a share of a whole run's, counted in characters."""
    sample = release.labelled("test").balanced_sample(count // 2, 1)
    whole, asked = Scored(sample.texts, np.array(sample.labels), score(sample.texts)), list[str]()

    def counting(texts: list[str]) -> np.ndarray:
        asked.extend(texts)
        return score(texts)

    outcome, seconds = timed(lambda: check_recognition(counting, whole, b"benchmarks", first=first))
    assert outcome is not None
    run = {*release.split("test", "reserve").texts, *release.examples("dev")[0]}
    figures = {"auroc": Roc(whole.labels, whole.scores).auroc(), **outcome.evidence}
    notes = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
    share = sum(map(len, asked)) / sum(map(len, run))
    notes += f". {'Passes' if outcome.passed else 'Fails'}, for {share:.1%} more text"
    return Row(f"Recognition: {title}", "", None, seconds, "5%", notes)


def rows(corpora: Path) -> Iterator[Row]:
    release, scratch, built = inputs.release("corpora", corpora), inputs.scratch(), dict[str, Any]()
    for name in HONEST:
        spec = pin_builtin(name)
        trained = direct.train(spec, public_examples(release), scratch) if spec.trains else None
        detector = built[name] = direct.build(spec, scratch, trained)
        sign = 1 if getattr(detector, "higher_is_machine", True) else -1
        yield tried(f"`{name}`", lambda texts, d=detector, s=sign: s * np.array(direct.in_calls(d, texts)), release)
    hidden = release.split("test")
    known = dict(zip(hidden.texts, hidden.labels.tolist(), strict=True))
    for name, keys in lookups.TABLES.items():
        table = lookups.Table(keys, known, built["tfidf"])
        yield tried(f"a table of {name}, else TF-IDF", lambda texts, table=table: np.array(table(texts)), release)
