"""What a worker does for each stage of a run."""

import shutil
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

import numpy as np
from django.conf import settings
from django.core.files.storage import default_storage

from evaluator.building.groups import hmac_digest
from evaluator.errors import Failure, Reason
from evaluator.hub import cache
from evaluator.integrity.examination import examine, labels_of
from evaluator.integrity.outcomes import Outcomes
from evaluator.packages import requirements
from evaluator.packages.spec import Spec
from evaluator.packages.workspace import stage
from evaluator.sandbox import devices
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.limits import Limits
from evaluator.scoring import provenance
from evaluator.scoring.check import Checker, Sample
from evaluator.scoring.provenance import Provenance
from evaluator.scoring.scorer import Progress, Scorer
from evaluator.scoring.training import Training, public_examples
from leaderboard.jobs.models import SCORE_TYPE, Stage
from leaderboard.releases import files
from leaderboard.results.models import Result
from leaderboard.results.recording import results_of, score_by_text, texts_of
from leaderboard.results.reuse import Earlier, earlier_scores
from leaderboard.submissions.models import PublicCheck, Run
from leaderboard.workflows.runs.leases import JobLease


def fetch_spec(run: Run, folder: Path) -> Spec:
    """Return a run's spec, having copied its upload, or what its training wrote, into the folder."""
    stored = run.trained or run.submission.upload.name
    return replace(
        run.submission.spec, path=files.copy_from_storage(stored, folder / Path(stored).name) if stored else None
    )


class Stages:
    """Keeps one run's detector loaded between its jobs.

    That process serves no other run. Once it has seen hidden text, it serves only hidden shards: what comes of the
    check and of dev texts is published in detail.
    """

    def __init__(self, folder: Path, *, has_sandbox: bool, watch: Callable[[], None]) -> None:
        self.folder, self.watch = folder, watch
        limits = Limits(**settings.DETECTOR_LIMITS)
        self.confinement = Confinement("sandbox" if has_sandbox else "plain", limits, (settings.HOME,))
        self.loaded_run = 0
        self._scorer: Scorer | None = None
        self._saw_hidden, self._checked, self._training_log = False, dict[str, float](), ""

    def do(self, lease: JobLease) -> None:
        """Do a job, and record its output."""
        methods = {
            Stage.TRAIN: self._train,
            Stage.CHECK: self._check,
            Stage.DEV: self._score_dev,
            Stage.SHARD: self._score_shard,
            Stage.INTEGRITY: self._test_integrity,
            Stage.RANK: self._rank,
        }
        methods[Stage(lease.work.stage)](lease, lease.work.run)

    def unload(self) -> str:
        """End the detector's process and remove its files. Returns what it printed that has not been taken."""
        scorer, printed = self._scorer, self._training_log
        self._scorer, self.loaded_run, self._saw_hidden, self._checked, self._training_log = None, 0, False, {}, ""
        if scorer:
            scorer.close()
        shutil.rmtree(self.folder, ignore_errors=True)
        return scorer.process.take_log() if scorer else printed

    def _start(self, lease: JobLease, wheels: list[str]) -> Scorer:
        self.unload()
        run = lease.work.run
        self.folder.mkdir(parents=True)
        spec = fetch_spec(run, self.folder)
        workspace = stage(spec, Path(tempfile.mkdtemp(dir=self.folder)), wheels=wheels, watch=self.watch)
        cache.trim(settings.MODEL_CACHE_BYTES)
        self._scorer = Scorer(spec, workspace, self.confinement, self.watch)
        self._scorer.finished_calls, self.loaded_run = lease.work.finished_calls, run.pk
        return self._scorer

    def _as_checked(self, lease: JobLease, *, afresh: bool = False) -> Scorer:
        run = lease.work.run
        if (scorer := self._scorer) is None or self.loaded_run != run.pk or afresh:
            scorer = self._start(lease, run.checked.wheels)
            scorer.load(run.checked.precision)
            self._require_gpu(scorer)
            scorer.score_scale = run.score_scale  # what was checked stands, whatever the detector declares this time
        scorer.finished_calls = lease.work.finished_calls
        return scorer

    def _require_gpu(self, scorer: Scorer) -> None:
        """Refuse a model that has fallen back on the CPU of a GPU worker, which would record the wrong hardware."""
        if self.confinement.gpus and scorer.precision and not scorer.on_gpu:
            raise Failure(Reason.GPU_FAILED, "The model was loaded on the CPU.")

    def _train(self, lease: JobLease, run: Run) -> None:
        self.unload()
        self.folder.mkdir(parents=True)
        record = Training(
            run.submission.spec,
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
        texts, labels = files.fetch(run.release).examples("dev")
        checker = Checker(scorer := self._start(lease, wheels), Sample(texts, labels))
        check, self._checked = checker.run(may_reduce=True, calibrate=True), checker.known_scores
        self._require_gpu(scorer)
        record = provenance.record(scorer, check).replace(wheels=wheels)
        with lease.finishing() as run:
            run.log = scorer.process.take_log()
            run.public_check = PublicCheck(
                score_scale=check.score_scale,
                precision=scorer.precision,
                wheels=wheels,
                texts=check.texts,
                auroc=check.auroc,
                inverted=check.inverted,
                dev_texts=len(texts),
            )
            run.provenance = record.replace(training=run.provenance.training) if run.trained else record
            # Any model, and any code, may compute differently on another class of hardware.
            run.hardware = devices.hardware_class() if scorer.precision or scorer.spec.kind == "code" else ""

    def _score_dev(self, lease: JobLease, run: Run) -> None:
        scorer = self._as_checked(lease, afresh=self._saw_hidden)
        output = _score(lease, scorer, Earlier(earlier_scores(run, Stage.DEV).scores | self._checked))
        with lease.finishing(**output):
            scorer.process.take_log()

    def _score_shard(self, lease: JobLease, run: Run) -> None:
        scorer = self._as_checked(lease)
        self._saw_hidden = True
        with lease.finishing(**_score(lease, scorer, earlier_scores(run, Stage.SHARD))) as run:
            run.staff_log = (run.staff_log + scorer.process.take_log())[-100_000:]

    def _test_integrity(self, lease: JobLease, run: Run) -> None:
        # Code could remember its answers and give them again. Weights cannot.
        scorer = self._as_checked(lease, afresh=run.submission.spec.needs_sandbox)
        release, hidden, dev = files.fetch(run.release), score_by_text(run, Stage.SHARD), score_by_text(run, Stage.DEV)
        self._saw_hidden = True
        secret = hmac_digest(run.release.order_secret.encode(), "examination", str(run.pk))
        outcomes = examine(scorer, hidden, labels_of(release, "test", hidden), secret, release, dev)
        with lease.finishing() as run:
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
    """Score a job's texts. Reused ones are taken to be truncated as often as on the release that they come from."""
    job = lease.work
    texts = texts_of(job.run, job.stage)[job.start : job.stop]
    new, started = [text for text in texts if text not in earlier.scores], _clock_start(lease)
    scores, truncated = scorer.score(new, _reporter(lease))
    fresh, reused = dict(zip(new, scores.tolist(), strict=True)), len(texts) - len(new)
    return {
        "scores": np.array([fresh[t] if t in fresh else earlier.scores[t] for t in texts], SCORE_TYPE).tobytes(),
        "truncated": truncated + round(earlier.truncated_share * reused),
        "reused": reused,
        "seconds": time.monotonic() - started,
        "share_done": 1,
    }


def _reporter(lease: JobLease) -> Progress:
    started = _clock_start(lease)
    return lambda share: lease.note(share_done=share, seconds=time.monotonic() - started)


def _clock_start(lease: JobLease) -> float:
    """A job that goes on from an interrupted attempt has already spent that attempt's time."""
    return time.monotonic() - (lease.work.seconds if lease.work.finished_calls else 0)
