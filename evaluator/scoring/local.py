"""A whole evaluation in one process, as `detectboard evaluate` runs it: the workers' steps without the queue."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evaluator.errors import Failure, InputError, Reason
from evaluator.packages import requirements
from evaluator.packages.spec import Spec
from evaluator.packages.workspace import stage
from evaluator.releases.folder import Release
from evaluator.sandbox.limits import UNLIMITED
from evaluator.sandbox.process import Confinement
from evaluator.sandbox.selfcheck import sandbox_problem
from evaluator.scoring import fidelity, provenance
from evaluator.scoring.check import Check, Checker, Sample
from evaluator.scoring.scorer import Progress, Scorer, shuffled

# Below this, comparing with fp32 would take longer than scoring everything in fp32.
FEWEST_TEXTS_TO_REDUCE = 2 * fidelity.SAMPLE_SIZES[0]


@dataclass(frozen=True)
class Outcome:
    """`scores` holds the detector's own number for each text given, repeats included."""

    scores: np.ndarray
    check: Check
    provenance: dict[str, Any]


@dataclass(frozen=True)
class LocalRun:
    spec: Spec
    sandbox: bool = False
    may_reduce: bool = True
    on_stage: Callable[[str], None] = lambda stage: None
    on_progress: Progress = lambda share: None
    on_log: Callable[[str], None] = lambda log: None

    def score(self, texts: Sequence[str], labels: np.ndarray, release: Release | None = None) -> Outcome:
        """Check the detector, then score `texts`. The check reads the release's dev split, or else `texts` itself."""
        if self.spec.trains and release is None:
            raise InputError(
                f"builtin:{self.spec.builtin} is fitted to a release's train split, so it needs --release."
            )
        confinement = self._confinement(release)
        self.on_stage("Fetching")
        wheels = requirements.resolve(self.spec.requirements)
        with tempfile.TemporaryDirectory(prefix="detectboard-") as folder:
            workspace = stage(self.spec, Path(folder), wheels=wheels, release=release)
            if confinement.mode == "user" and self.spec.path and self.spec.path.suffix == ".py":
                workspace.import_paths[0] = self.spec.path.parent  # in place, beside the files that it may import
            sample = Sample(*release.examples("dev")) if release else Sample(texts, labels)
            scorer = Scorer(self.spec, workspace, confinement)
            try:
                with scorer:
                    return self._score(scorer, sample, texts, calibrate=release is not None)
            finally:
                self.on_log(scorer.process.take_log())

    def _confinement(self, release: Release | None) -> Confinement:
        strangers_code = self.spec.kind == "code" and self.spec.repo is not None
        if not (self.sandbox or strangers_code or self.spec.pickles):
            return Confinement("user" if self.spec.kind == "code" else "plain", UNLIMITED)
        if problem := sandbox_problem():
            raise Failure(Reason.NO_SANDBOX, problem)
        return Confinement("sandbox", secret_folders=(release.folder,) if release else ())

    def _score(self, scorer: Scorer, sample: Sample, texts: Sequence[str], *, calibrate: bool) -> Outcome:
        self.on_stage("Checking")
        distinct = shuffled(texts)
        checker = Checker(scorer, sample)
        check = checker.run(may_reduce=self.may_reduce and len(distinct) > FEWEST_TEXTS_TO_REDUCE, calibrate=calibrate)
        self.on_log(scorer.process.take_log())
        self.on_stage("Scoring")
        reusable = checker.known_scores.keys() <= set(distinct)
        known, truncated = (checker.known_scores, checker.known_truncated) if reusable else ({}, 0)
        rest = [text for text in distinct if text not in known]
        scores = scorer.score(rest, self.on_progress)
        known = known | dict(zip(rest, scores.values.tolist(), strict=True))
        record = provenance.record(scorer, check)
        record["truncated_share"] = (truncated + scores.truncated) / len(distinct) if self.spec.tuned else None
        return Outcome(np.array([known[text] for text in texts]), check, record)
