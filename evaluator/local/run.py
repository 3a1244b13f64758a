"""A whole evaluation in one process, as `detectboard evaluate` runs it: the workers' steps without the queue."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detectors.protocol import Detector
from evaluator.errors import Failure, InputError, Reason
from evaluator.integrity import outcomes
from evaluator.integrity.outcomes import TestName
from evaluator.integrity.running import labels_of, run_integrity_tests
from evaluator.local.function import FunctionScorer
from evaluator.local.precision import load_fastest_harmless
from evaluator.packages import requirements
from evaluator.packages.spec import Spec
from evaluator.packages.workspace import Workspace, stage
from evaluator.records import Json
from evaluator.release.folder import RESERVE, Release
from evaluator.sandbox import devices
from evaluator.sandbox.gpucheck import MAY_BE_THE_GPU, gpu_problem
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.limits import UNLIMITED
from evaluator.sandbox.selfcheck import sandbox_problem
from evaluator.scoring import provenance
from evaluator.scoring.check import Check, Checker, Sample
from evaluator.scoring.provenance import Provenance
from evaluator.scoring.scorer import Progress, Scorer, shuffled
from evaluator.scoring.training import Training, public_examples

# Fewer texts are scored in fp32 in about the time that a model's first comparison with it takes.
MIN_TEXTS_TO_REDUCE = 50


@dataclass(frozen=True)
class LocalOutcome:
    """What a local run found.

    `scores` holds the detector's own number for each text given, repeats included. `truncated_share` is None where the
    detector does not say how many texts it cut short.
    """

    scores: np.ndarray
    check: Check
    provenance: Provenance
    truncated_share: float | None
    integrity: dict[TestName, outcomes.Outcome]
    commit: str | None = None

    def to_json(self) -> Json:
        """Return how the detector was run, as the JSON of `evaluate` gives it."""
        return {
            "commit": self.commit,
            "scale": self.check.score_scale.scale,
            **self.provenance.to_json(),
            "truncated_share": self.truncated_share,
            "integrity": {test: outcome.to_json() for test, outcome in self.integrity.items()},
        }

    def failed_tests(self) -> list[str]:
        """Describe each test of integrity that would leave a submission of this detector without a rank."""
        sentences = []
        for test, outcome in self.integrity.items():
            if not outcome.passed:
                figures = ", ".join(f"{name.replace('_', ' ')} {value:.3g}" for name, value in outcome.evidence.items())
                sentences.append(
                    f"fails the {test} test, so it would get no rank. {outcomes.REASONS[test]} ({figures})"
                )
        return sentences


@dataclass(frozen=True)
class LocalRun:
    """How to run one detector here. With `may_reduce`, it may run in 16 bits if they prove harmless.

    A `function` is called in this process, in place of the spec's entry point. `on_check` learns what the public check
    found, and may raise to stop the run before its long part.
    """

    spec: Spec
    sandbox: bool = False
    may_reduce: bool = True
    function: Detector | None = None
    on_check: Callable[[Check], None] = lambda check: None
    on_stage: Callable[[str], None] = lambda stage: None
    on_progress: Progress = lambda share: None
    on_log: Callable[[str], None] = lambda log: None

    def score(
        self, texts: Sequence[str], labels: np.ndarray, release: Release | None = None, *, started: Scorer | None = None
    ) -> LocalOutcome:
        """Check the detector, score `texts`, and test its integrity.

        The check reads the release's dev split, or else `texts` itself. A scorer that is `started` already is used
        and left running.
        """
        if self.spec.is_endpoint and release and release.has_hidden:
            raise InputError(
                "An endpoint detector would send this release's hidden text to a third party. Staff can choose to in "
                "the admin, where the release's card records it. Here, use the public download or --data."
            )
        sample = Sample(*release.examples("dev")) if release else Sample(texts, labels)
        is_tested = self.spec.is_submittable  # as on the board
        reserve = release.split(RESERVE).texts if is_tested and release and release.has_hidden else []
        with nullcontext(started) if started else self.started(release) as scorer:
            checker = Checker(scorer, sample, None if release else load_fastest_harmless)
            distinct = shuffled([*texts, *reserve])
            check = self.check(checker, len(distinct), calibrate=release is not None)
            self.on_check(check)
            try:
                score_of, truncated = self._score(checker, distinct)
            except Failure as failure:
                if failure.reason is not Reason.NOT_FINITE or not (check.fidelity and check.fidelity.harmless):
                    raise
                # 16 bits held on the check's texts, and overflowed on a later one.
                check = checker.run(may_reduce=False, calibrate=release is not None, only_fp32=True)
                score_of, truncated = self._score(checker, distinct)
            record = provenance.record(scorer, check)
            label_of = dict(zip(texts, labels.tolist(), strict=True))
            integrity = self._test_integrity(scorer, score_of, label_of, release) if is_tested else {}
        return LocalOutcome(
            scores=np.array([score_of[text] for text in texts]),
            check=check,
            provenance=record,
            truncated_share=truncated / len(distinct) if record.precision else None,
            integrity=integrity,
            commit=self.spec.repo.commit if self.spec.repo else None,
        )

    @contextmanager
    def started(self, release: Release | None = None) -> Iterator[Scorer]:
        """Start the detector's process, ready to load it.

        A built-in that needs training is trained on the release.
        """
        if release is None:
            self.require_trained()
        if self.function:
            with tempfile.TemporaryDirectory(prefix="detectboard-") as empty:
                yield FunctionScorer(self.function, self.spec, Workspace(Path(empty)))
            return
        confinement = self._confinement(release)
        with tempfile.TemporaryDirectory(prefix="detectboard-") as temporary:
            trained = Path(temporary, "trained") if self.spec.trains else None
            if trained and release:
                training = Training(self.spec, on_stage=self.on_stage, on_progress=self.on_progress, on_log=self.on_log)
                training.write(public_examples(release), trained)
            self.on_stage("Fetching")
            wheels = requirements.resolve(self.spec.requirements)
            workspace = stage(self.spec, Path(tempfile.mkdtemp(dir=temporary)), wheels=wheels, trained=trained)
            if confinement.mode == "user" and self.spec.path and self.spec.path.suffix == ".py":
                workspace.import_paths[0] = self.spec.path.parent  # in place, beside the files that it may import
            scorer = Scorer(self.spec, workspace, confinement)
            try:
                with scorer:
                    yield scorer
            except Failure as failure:
                if (
                    failure.reason in MAY_BE_THE_GPU
                    and scorer.spec.runs_pretrained
                    and (problem := _gpu_problem(scorer))
                ):
                    raise Failure(Reason.GPU_FAILED, f"{problem} (To use the CPU, set {devices.VISIBLE}=.)") from None
                raise
            finally:
                self.on_log(scorer.process.take_log())

    def require_trained(self) -> None:
        """Refuse a built-in that has yet to learn."""
        if self.spec.trains:
            raise InputError(
                f"builtin:{self.spec.builtin} has to be trained first. Name the folder that "
                f"`detectboard train {self.spec.builtin}` writes. To train it on the spot, `evaluate` needs --release."
            )

    def _confinement(self, release: Release | None) -> Confinement:
        """Choose how the detector is confined, and refuse one that needs a sandbox where there is none."""
        if self.sandbox and self.spec.is_endpoint:
            raise InputError("An endpoint detector needs the network, and the sandbox has none.")
        if self.spec.pickles and not self.sandbox and not sandbox_problem():  # not needed, but one more barrier
            return Confinement("sandbox", UNLIMITED, (release.folder,) if release else ())
        if not self.sandbox and (self.spec.is_local_code or not self.spec.needs_sandbox):
            return Confinement("user" if self.spec.kind == "code" else "plain", UNLIMITED)
        if problem := sandbox_problem():
            raise Failure(Reason.NO_SANDBOX, problem)
        return Confinement("sandbox", secret_folders=(release.folder,) if release else ())

    def check(self, checker: Checker, text_count: int, *, calibrate: bool) -> Check:
        """Run the public check, and log why a GPU that is there goes unused."""
        self.on_stage("Checking")
        scorer = checker.scorer
        is_worth_reducing = text_count >= MIN_TEXTS_TO_REDUCE
        check = checker.run(may_reduce=is_worth_reducing, calibrate=calibrate, only_fp32=not self.may_reduce)
        if self.spec.runs_pretrained and not scorer.on_gpu and (problem := _gpu_problem(scorer)):
            self.on_log(f"It runs on the CPU. {problem}\n")
        self.on_log(scorer.process.take_log())
        return check

    def _score(self, checker: Checker, texts: list[str]) -> tuple[dict[str, float], int]:
        """Return the score of each text, and how many were truncated. Those that the check scored are not repeated."""
        self.on_stage("Scoring")
        is_reusable = checker.known_scores.keys() <= set(texts)
        known, truncated = (checker.known_scores, checker.known_truncated) if is_reusable else ({}, 0)
        rest = [text for text in texts if text not in known]
        scores = checker.scorer.score(rest, self.on_progress)
        return known | dict(zip(rest, scores.values.tolist(), strict=True)), truncated + scores.truncated

    def _test_integrity(
        self, scorer: Scorer, score_of: dict[str, float], label_of: dict[str, int], release: Release | None
    ) -> dict[TestName, outcomes.Outcome]:
        """Run the integrity tests, first restarting any code that could remember the texts it has scored."""
        self.on_stage("Testing its integrity")
        if release:
            label_of = labels_of(release, "test" if release.has_hidden else "dev", score_of)
        if self.spec.needs_sandbox:
            self.on_log(scorer.process.take_log())
            scorer.restart()
        return run_integrity_tests(scorer, score_of, label_of, b"local", release, must_score_copies=False)


def _gpu_problem(scorer: Scorer) -> str | None:
    """Return why the first visible GPU cannot be used, or None if it can or there is none."""
    gpus = devices.visible_gpus()
    return gpu_problem(gpus[0], sandboxed=scorer.sandboxed) if gpus else None
