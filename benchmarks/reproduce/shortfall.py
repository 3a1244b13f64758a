"""Why a fine-tuned encoder is short of the papers on HC3: the same DistilBERT, with one thing changed at a time.

    python -m benchmarks.reproduce.shortfall SOURCES --out DIR

DIR is that of a finished reproduction.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import direct
from benchmarks.reproduce.conditions import Budget, Corpus, budget, corpora
from detectors.examples import Examples, Labelled
from evaluator.building.context import BuildContext
from evaluator.building.corpora.sources import read_source
from evaluator.building.recipe import Source
from evaluator.packages.builtins import pin_builtin
from evaluator.release.folder import Release

SHORT = 50


def as_published(sources: Path) -> Corpus:
    """HC3 with no cleaning and no matching of lengths. Questions still stay on one side."""
    context = BuildContext(b"", sources / "hc3", sources / "hc3")
    rows = [row for row in read_source("hc3", Source(layout="hc3"), context).rows if row.text]
    whole = Labelled([row.text for row in rows], [row.label for row in rows], [row.link for row in rows])
    train, test = Examples(whole).with_validation(0)
    return Corpus(Examples(train), test)


def measure(title: str, corpus: Corpus, limits: Budget) -> None:
    spec, (examples, test) = pin_builtin("distilbert"), corpus.within(limits)
    with tempfile.TemporaryDirectory() as folder:
        trained = direct.train(spec, examples, Path(folder), **limits.settings)
        scores = np.array(direct.in_calls(direct.build(spec, Path(folder), trained), test.texts))
    labels, long = np.array(test.labels), np.array([len(text.split()) >= SHORT for text in test.texts])
    print(
        f"{title}: trained on {len(examples.train.texts):,}, "
        f"AUROC {roc_auc_score(labels, scores):.3f} on {len(labels):,}, "
        f"and {roc_auc_score(labels[long], scores[long]):.3f} on the {long.sum():,} of {SHORT} words or more",
        flush=True,
    )


def main(sources: Path, out: Path) -> None:
    cleaned = corpora(Release.open(out / "release"))["hc3"]
    measure("As published", as_published(sources), budget("distilbert", whole=False))
    measure("Cleaned, trained longer", cleaned, Budget(test=1000, settings={"batch": 16, "epochs": 2, "rate": 5e-5}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    main(**vars(parser.parse_args()))
