"""A release's study of generalisation, in steps that are each short enough for a worker to take between runs."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from detectors.builtin import CLASSIFIER_ENTRY
from detectors.examples import Examples, Labelled
from detectors.features.estimators import ESTIMATORS, standardised
from detectors.features.fitting import fit
from detectors.registry import BUILTINS
from evaluator.packages.builtins import pin_builtin
from evaluator.packages.spec import Spec
from evaluator.packages.workspace import Workspace, stage
from evaluator.release.folder import Release
from evaluator.reporting.report import rounded
from evaluator.sandbox.launching import Confinement
from evaluator.scoring.scorer import Scorer
from evaluator.scoring.training import SEED, Training
from evaluator.studies import samples, shift
from evaluator.studies.steps import EMBEDDINGS

MATRIX_ESTIMATORS = ("lr", "svm", "rf")
MIN_TO_TRAIN = 20

Embed = Callable[[list[str]], np.ndarray]


@dataclass(frozen=True)
class Generalisation:
    """Training reads public splits only. The first ranked suite is the source that shift is measured from."""

    release: Release
    scratch: Path
    watch: Callable[[], None] = lambda: None

    def do(self, step: str) -> dict[str, Any]:
        hidden = self.release.split("test")
        if step == EMBEDDINGS:
            return self._embeddings(samples.by_generator(self.release, hidden))
        name, suite = step.split("/")
        own = pc.field("suite") == suite
        examples = Examples(self.release.labelled("train", own), self.release.labelled("dev", own))
        if examples.dev and len(set(examples.dev.labels)) < 2:
            examples = examples._replace(dev=None)
        Training(spec := pin_builtin(name), watch=self.watch).write(examples, trained := self.scratch / "trained")
        with self._loaded(spec, trained) as scorer:

            def tested(tests: dict[str, Labelled]) -> dict[str, Any]:
                return {
                    key: samples.auroc(test, scorer.score_scale.oriented(scorer.score(test.texts).values))
                    for key, test in tests.items()
                }

            found = {"suites": tested(samples.by_suite(self.release, hidden))}
            if suite == self.release.ranked_suites[0] and (generators := samples.by_generator(self.release, hidden)):
                found["generators"] = tested(generators)
                if spec.entry_point == CLASSIFIER_ENTRY:
                    found["shift"] = self._shift(scorer.embed, generators)
        return found

    def _embeddings(self, tests: dict[str, Labelled]) -> dict[str, Any]:
        """Train and test texts come from different splits, so no cell shares a prompt with its training."""
        if not tests:
            return {}
        trains = samples.by_generator(self.release, self.release.split("train"), MIN_TO_TRAIN)
        with self._loaded(pin_builtin("embedding-lr"), None) as scorer:
            embed = _remembering(scorer.embed)
            embed([text for part in (*trains.values(), *tests.values()) for text in part.texts])
            found = {"shift": self._shift(embed, tests), "matrix": {name: {} for name in MATRIX_ESTIMATORS}}
        for estimator, matrix in found["matrix"].items():
            for generator, train in trains.items():
                table, settings = embed(train.texts), BUILTINS[f"embedding-{estimator}"].settings
                arrays = {k: np.array(v) for k, v in fit(estimator, table, train.labels, SEED, **settings).items()}
                score, matrix[generator] = ESTIMATORS[estimator](arrays), {}
                for other, test in tests.items():
                    matrix[generator][other] = samples.auroc(test, score(standardised(embed(test.texts), arrays)))
                    self.watch()
        return found

    def _shift(self, embed: Embed, tests: dict[str, Labelled]) -> dict[str, Any]:
        machine = (pc.field("suite") == self.release.ranked_suites[0]) & (pc.field("label") == 1)
        source = self.release.labelled("train", machine).balanced_sample(samples.GENERATOR_GROUPS, SEED).texts
        written = {
            n: [t for t, label in zip(test.texts, test.labels, strict=True) if label] for n, test in tests.items()
        }
        return rounded(shift.shifts(embed(source), {name: embed(texts) for name, texts in written.items()}))

    @contextmanager
    def _loaded(self, spec: Spec, trained: Path | None) -> Iterator[Scorer]:
        """Without `trained`, only the built-in's feature extractor."""
        workspace: Workspace = stage(spec, Path(tempfile.mkdtemp(dir=self.scratch)), trained=trained)
        if trained is None:
            workspace = replace(workspace, options={"models": workspace.options["models"]})
        with Scorer(spec, workspace, Confinement("plain"), self.watch) as scorer:
            scorer.load("fp32", entry=None if trained else "detectors.features.embedding:Embedding")
            yield scorer


def _remembering(embed: Embed) -> Embed:
    known: dict[str, np.ndarray] = {}

    def vectors(texts: list[str]) -> np.ndarray:
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, embed(new), strict=True))
        return np.array([known[text] for text in texts])

    return vectors
