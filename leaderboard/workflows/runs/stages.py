"""What a worker does for each stage of a run."""

import shutil
import time
import uuid
from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypedDict

import numpy as np
from django.core.files.storage import default_storage

from detectors.passes import PassCache
from evaluator.building.groups import hmac_digest
from evaluator.errors import Failure, Reason
from evaluator.integrity.outcomes import Outcomes
from evaluator.integrity.running import labels_of, run_integrity_tests
from evaluator.packages import requirements
from evaluator.packages.spec import Spec
from evaluator.sandbox import devices
from evaluator.scoring import provenance
from evaluator.scoring.check import Checker, Sample
from evaluator.scoring.provenance import Provenance
from evaluator.scoring.scorer import Progress, Scorer
from evaluator.scoring.training import Training, public_examples
from leaderboard.jobs.models import SCORE_TYPE, Stage
from leaderboard.queue.scorers import Scorers
from leaderboard.releases import files
from leaderboard.results.models import Result
from leaderboard.results.recording import results_of, score_by_text, texts_of
from leaderboard.results.reuse import Earlier, earlier_scores, earlier_training
from leaderboard.submissions.models import PublicCheck, Run
from leaderboard.workflows.runs import passes, predictions
from leaderboard.workflows.runs.leases import JobLease

MAX_STAFF_LOG_CHARACTERS = 100_000


def fetch_spec(run: Run, folder: Path) -> Spec:
    """Return a run's spec, having copied its upload, or what its training wrote, into the folder."""
    stored = run.trained or run.submission.upload.name
    if not stored:
        return run.submission.spec
    return replace(run.submission.spec, path=files.copy_from_storage(stored, folder / Path(stored).name))


@dataclass
class LoadedDetector:
    """A run's detector in its process. `checked_scores` are those that the public check has already got from it."""

    run_id: int
    scorer: Scorer
    has_seen_hidden_text: bool = False
    checked_scores: dict[str, float] = field(default_factory=dict)


class Stages:
    """Does jobs of any stage, and keeps one run's detector loaded between them.

    That process serves no other run. Once it has seen hidden text, it serves only hidden shards: what comes of the
    check and of dev texts is published in detail.
    """

    def __init__(self, folder: Path, scorers: Scorers, watch: Callable[[], None]) -> None:
        self.folder, self.scorers, self.watch = folder, scorers, watch
        self.loaded: LoadedDetector | None = None
        self._training_log = ""
        self._holds_folder = False  # the worker's other handlers use the same one, in turn

    def do(self, lease: JobLease) -> None:
        """Do a job, and record its output."""
        methods: dict[Stage, Callable[[JobLease, Run], None]] = {
            Stage.TRAIN: self._train,
            Stage.CHECK: self._check,
            Stage.DEV: self._score_dev,
            Stage.SHARD: self._score_shard,
            Stage.INTEGRITY: self._test_integrity,
            Stage.RANK: self._rank,
        }
        if lease.work.run.submission.is_predictions:
            methods |= {
                Stage.CHECK: predictions.check,
                Stage.DEV: predictions.look_up,
                Stage.SHARD: predictions.look_up,
            }
        methods[Stage(lease.work.stage)](lease, lease.work.run)

    def unload(self) -> str:
        """End the detector's process and remove its files. Return what it printed that has not been taken."""
        printed = self._training_log
        if self.loaded:
            self.loaded.scorer.close()
            printed = self.loaded.scorer.process.take_log()
        self.loaded, self._training_log = None, ""
        if self._holds_folder:
            shutil.rmtree(self.folder, ignore_errors=True)
            self._holds_folder = False
        return printed

    def _take_empty_folder(self) -> None:
        self.unload()
        self._holds_folder = True
        self.folder.mkdir(parents=True)

    def _start(self, lease: JobLease, wheels: list[str]) -> LoadedDetector:
        """Fetch the run's files and start a new process for its detector."""
        self._take_empty_folder()
        run = lease.work.run
        spec = fetch_spec(run, self.folder)
        self.loaded = LoadedDetector(run.pk, self.scorers.start(spec, self.folder, wheels, self.watch))
        self.loaded.scorer.finished_calls = lease.work.finished_calls
        self.loaded.scorer.passes = PassCache(passes.folder_of(run))
        return self.loaded

    def _load_as_checked(self, lease: JobLease, *, in_new_process: bool = False) -> LoadedDetector:
        """Return the run's detector as the public check left it, loading it if it is not loaded already."""
        run, loaded = lease.work.run, self.loaded
        if loaded is None or loaded.run_id != run.pk or in_new_process:
            loaded = self._start(lease, run.checked.wheels)
            loaded.scorer.load(run.checked.precision)
            self._require_gpu(loaded.scorer)
            loaded.scorer.score_scale = run.score_scale  # whatever the detector declares this time
        loaded.scorer.finished_calls = lease.work.finished_calls
        return loaded

    def _require_gpu(self, scorer: Scorer) -> None:
        """Refuse a model that has fallen back on the CPU of a GPU worker, which would record the wrong hardware."""
        if devices.visible_gpus() and scorer.precision and not scorer.on_gpu:
            raise Failure(Reason.GPU_FAILED, "The model was loaded on the CPU.")

    def _train(self, lease: JobLease, run: Run) -> None:
        if earlier := earlier_training(run):
            with lease.finishing() as run:
                run.trained, run.provenance = earlier.trained, Provenance(training=earlier.provenance.training)
            return
        self._take_empty_folder()
        record = Training(
            run.submission.spec,
            passes=passes.folder_of(run),
            on_progress=_reporter(lease),
            on_log=lambda log: setattr(self, "_training_log", log),
            watch=self.watch,
        ).write(public_examples(files.fetch(run.release)), self.folder / "trained")
        stored = files.store_folder(self.folder / "trained", f"trained/{uuid.uuid4().hex}.zip")
        try:
            with lease.finishing() as run:
                run.trained, run.provenance = stored, Provenance(training=record)
        except Exception:
            if not Run.objects.filter(trained=stored).exists():  # a commit can succeed without saying so
                default_storage.delete(stored)
            raise
        self.unload()

    def _check(self, lease: JobLease, run: Run) -> None:
        self.unload()
        wheels = requirements.resolve(run.submission.spec.requirements, self.watch)
        sample = Sample(*files.fetch(run.release).examples("dev"))
        dev_texts = len(texts_of(run, Stage.DEV))
        loaded = self._start(lease, wheels)
        scorer = loaded.scorer
        checker = Checker(scorer, sample)
        check = checker.run(may_reduce=True, calibrate=True)
        loaded.checked_scores = checker.known_scores
        self._require_gpu(scorer)
        record = provenance.record(scorer, check).replace(wheels=wheels)
        with lease.finishing(seconds=scorer.seconds_scoring) as run:
            run.log = scorer.process.take_log()
            run.public_check = PublicCheck(
                score_scale=check.score_scale,
                precision=scorer.precision,
                wheels=wheels,
                texts=check.texts,
                auroc=check.auroc,
                inverted=check.inverted,
                dev_texts=dev_texts,
            )
            run.provenance = record.replace(training=run.provenance.training) if run.trained else record
            # Any model, and any code, may compute differently on another class of hardware.
            run.hardware = devices.hardware_class() if scorer.precision or scorer.spec.kind == "code" else ""

    def _score_dev(self, lease: JobLease, run: Run) -> None:
        is_tainted = self.loaded is not None and self.loaded.has_seen_hidden_text
        loaded = self._load_as_checked(lease, in_new_process=is_tainted)
        known = earlier_scores(run, Stage.DEV).scores | loaded.checked_scores
        output = _score(lease, loaded.scorer, Earlier(known))
        with lease.finishing(**output):
            loaded.scorer.process.take_log()

    def _score_shard(self, lease: JobLease, run: Run) -> None:
        loaded = self._load_as_checked(lease)
        loaded.has_seen_hidden_text = True
        output = _score(lease, loaded.scorer, earlier_scores(run, Stage.SHARD))
        with lease.finishing(**output) as run:
            run.staff_log = (run.staff_log + loaded.scorer.process.take_log())[-MAX_STAFF_LOG_CHARACTERS:]

    def _test_integrity(self, lease: JobLease, run: Run) -> None:
        # Code could remember its answers and give them again. Weights cannot.
        loaded = self._load_as_checked(lease, in_new_process=run.submission.spec.needs_sandbox)
        loaded.has_seen_hidden_text = True
        release = files.fetch(run.release)
        hidden, dev = score_by_text(run, Stage.SHARD), score_by_text(run, Stage.DEV)
        secret = hmac_digest(run.release.order_secret.encode(), "examination", str(run.pk))
        seconds_before = loaded.scorer.seconds_scoring
        outcomes = run_integrity_tests(loaded.scorer, hidden, labels_of(release, "test", hidden), secret, release, dev)
        with lease.finishing(seconds=loaded.scorer.seconds_scoring - seconds_before) as run:
            run.integrity = Outcomes(**outcomes)

    def _rank(self, lease: JobLease, run: Run) -> None:
        self.unload()
        results, findings = results_of(run)
        with lease.finishing() as run:
            Result.objects.bulk_create(results)
            run.findings = findings.replace(speed=findings.speed or earlier_scores(run, Stage.SHARD).speed)


class JobOutput(TypedDict):
    """The fields of a scoring job that are set when it ends."""

    scores: bytes
    truncated: int
    reused: int
    seconds: float
    share_done: float


def _score(lease: JobLease, scorer: Scorer, earlier: Earlier) -> JobOutput:
    """Score a job's texts. Reused ones are taken to be truncated as often as on the release that they come from.

    Its `seconds` include those that a shared pass saved, so that the board gives each baseline its own speed.
    """
    job = lease.work
    texts = texts_of(job.run, job.stage)[job.start : job.stop]
    new_texts = [text for text in texts if text not in earlier.scores]
    reused = len(texts) - len(new_texts)
    started, saved_before = _clock_start(lease), scorer.passes.seconds_saved
    scores, truncated = scorer.score(new_texts, _reporter(lease))
    score_of = ChainMap(dict(zip(new_texts, scores.tolist(), strict=True)), earlier.scores)
    return {
        "scores": np.array([score_of[text] for text in texts], SCORE_TYPE).tobytes(),
        "truncated": truncated + round(earlier.truncated_share * reused),
        "reused": reused,
        "seconds": time.monotonic() - started + scorer.passes.seconds_saved - saved_before,
        "share_done": 1,
    }


def _reporter(lease: JobLease) -> Progress:
    started = _clock_start(lease)
    return lambda share: lease.note(share_done=share, seconds=time.monotonic() - started)


def _clock_start(lease: JobLease) -> float:
    """Return when the job began, counting the time of any interrupted attempt that it goes on from."""
    return time.monotonic() - (lease.work.seconds if lease.work.finished_calls else 0)
