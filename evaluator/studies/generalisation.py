"""A release's study of generalisation, in steps that are each short enough for a worker to take between runs."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict

import numpy as np
import pyarrow.compute as pc

from detectors.builtin import CLASSIFIER_ENTRY
from detectors.examples import Labelled
from detectors.features.estimators import ESTIMATORS, standardised
from detectors.features.fitting import fit
from detectors.registry import BUILTINS
from evaluator.data.dataset import Dataset
from evaluator.metrics.bootstrap import Interval
from evaluator.packages.builtins import pin_builtin
from evaluator.packages.spec import Spec
from evaluator.packages.workspace import Workspace, stage
from evaluator.release.folder import Release
from evaluator.release.roles import training_suites
from evaluator.reporting.report import rounded
from evaluator.sandbox.launching import Confinement
from evaluator.scoring.scorer import Scorer
from evaluator.scoring.training import SEED, Training, examples_of
from evaluator.studies import samples, shift
from evaluator.studies.steps import EMBEDDINGS

MATRIX_ESTIMATORS = ("lr", "svm", "rf")
MIN_TO_TRAIN = 20

Embed = Callable[[list[str]], np.ndarray]
# By the name of the suite or generator that was tested on.
Aurocs = dict[str, Interval | None]


class StepOutcome(TypedDict, total=False):
    """What one step measured, as it is stored.

    A baseline's step has `suites`, and on the source suite `generators` too. The embeddings' step has `matrix`,
    by estimator and then by the generator trained on. `shift` is by generator, from a step that can embed texts.
    """

    suites: Aurocs
    generators: Aurocs
    shift: dict[str, shift.Distances]
    matrix: dict[str, dict[str, Aurocs]]


@dataclass(frozen=True)
class Generalisation:
    """Runs the steps of one release's study.

    Training reads public splits only.
    """

    release: Release
    scratch: Path
    watch: Callable[[], None] = lambda: None

    @property
    def source_suite(self) -> str:
        """The suite that shift is measured from: the first ranked one that has train texts."""
        return training_suites(self.release.manifest)[0].name

    def do(self, step: str) -> StepOutcome:
        """Run one of the steps that `steps` lists."""
        hidden = self.release.split("test")
        if step == EMBEDDINGS:
            return self._embeddings_step(samples.by_generator(self.release, hidden))
        baseline, suite = step.split("/")
        return self._baseline_step(baseline, suite, hidden)

    def _baseline_step(self, baseline: str, suite: str, hidden: Dataset) -> StepOutcome:
        """Train a baseline on one suite, and test it on every ranked suite."""
        spec = pin_builtin(baseline)
        trained = self.scratch / "trained"
        Training(spec, watch=self.watch).write(examples_of(self.release, [suite]), trained)
        with self._loaded(spec, trained) as scorer:
            outcome: StepOutcome = {"suites": _aurocs(scorer, samples.by_suite(self.release, hidden))}
            if suite == self.source_suite and (generators := samples.by_generator(self.release, hidden)):
                outcome["generators"] = _aurocs(scorer, generators)
                if spec.entry_point == CLASSIFIER_ENTRY:
                    outcome["shift"] = self._shift(scorer.embed, generators)
        return outcome

    def _embeddings_step(self, tests: dict[str, Labelled]) -> StepOutcome:
        """Fit classifiers to each generator's sentence embeddings, and test them on every generator's.

        Train and test texts come from different splits, so no cell shares a prompt with its training.
        """
        if not tests:
            return {}
        trains = samples.by_generator(self.release, self.release.split("train"), MIN_TO_TRAIN)
        with self._loaded(pin_builtin("embedding-lr"), trained=None) as scorer:
            embed = _cached(scorer.embed)
            embed([text for sample in (*trains.values(), *tests.values()) for text in sample.texts])
            shifts = self._shift(embed, tests)
        matrix = {
            estimator: {name: self._matrix_row(estimator, embed, train, tests) for name, train in trains.items()}
            for estimator in MATRIX_ESTIMATORS
        }
        return {"shift": shifts, "matrix": matrix}

    def _matrix_row(self, estimator: str, embed: Embed, train: Labelled, tests: dict[str, Labelled]) -> Aurocs:
        """Fit one estimator to one generator's texts, and test it on each generator's."""
        settings = BUILTINS[f"embedding-{estimator}"].settings
        fitted = fit(estimator, embed(train.texts), train.labels, SEED, **settings)
        arrays = {name: np.array(values) for name, values in fitted.items()}
        score = ESTIMATORS[estimator](arrays)
        row = {}
        for generator, test in tests.items():
            row[generator] = samples.auroc(test, score(standardised(embed(test.texts), arrays)))
            self.watch()
        return row

    def _shift(self, embed: Embed, tests: dict[str, Labelled]) -> dict[str, shift.Distances]:
        """Measure how far each generator's texts lie from the source suite's machine texts."""
        is_source = (pc.field("suite") == self.source_suite) & (pc.field("label") == 1)
        source = embed(self.release.labelled("train", is_source).balanced_sample(samples.GENERATOR_GROUPS, SEED).texts)
        targets = {}
        for generator, test in tests.items():
            targets[generator] = embed([text for text, label in zip(test.texts, test.labels, strict=True) if label])
        return rounded(shift.shifts(source, targets))

    @contextmanager
    def _loaded(self, spec: Spec, trained: Path | None) -> Iterator[Scorer]:
        """Load a trained baseline in its process or, without `trained`, only its feature extractor."""
        workspace: Workspace = stage(spec, Path(tempfile.mkdtemp(dir=self.scratch)), trained=trained)
        if trained is None:
            workspace = replace(workspace, options={"models": workspace.options["models"]})
        with Scorer(spec, workspace, Confinement("plain"), self.watch) as scorer:
            scorer.load("fp32", entry=None if trained else "detectors.features.embedding:Embedding")
            yield scorer


def _aurocs(scorer: Scorer, tests: dict[str, Labelled]) -> Aurocs:
    """Score each sample, and return its AUROC."""
    return {
        name: samples.auroc(test, scorer.score_scale.oriented(scorer.score(test.texts).values))
        for name, test in tests.items()
    }


def _cached(embed: Embed) -> Embed:
    """Wrap `embed` so that each text is embedded once."""
    known: dict[str, np.ndarray] = {}

    def vectors(texts: list[str]) -> np.ndarray:
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, embed(new), strict=True))
        return np.array([known[text] for text in texts])

    return vectors
