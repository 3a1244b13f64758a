"""What a worker does for each stage of a run."""

import shutil
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage

from evaluator.packages import requirements
from evaluator.packages.spec import Spec
from evaluator.packages.workspace import stage
from evaluator.sandbox.process import Confinement
from evaluator.scoring import provenance
from evaluator.scoring.check import Checker, Sample
from evaluator.scoring.scorer import Scorer
from evaluator.scoring.training import Training, public_examples
from leaderboard.jobs.leases import JobLease
from leaderboard.jobs.models import SCORE_TYPE
from leaderboard.releases import files
from leaderboard.results.models import Result
from leaderboard.results.recording import hidden_texts, results_of
from leaderboard.submissions.models import Run


def fetch_spec(run: Run, folder: Path) -> Spec:
    """With its upload, or what its training wrote, copied into the folder."""
    stored = run.trained or run.submission.upload.name
    return run.submission.pinned(files.copy_from_storage(stored, folder / Path(stored).name) if stored else None)


class Stages:
    """Keeps one run's detector loaded between its jobs. That process serves no other run, and no later check."""

    def __init__(self, folder: Path, has_sandbox: bool, watch: Callable[[], None]) -> None:
        self.folder, self.watch = folder, watch
        self.confinement = Confinement("sandbox" if has_sandbox else "plain", secret_folders=(settings.HOME,))
        self.loaded_run: int | None = None
        self._scorer: Scorer | None = None
        self._training_log = ""

    def do(self, lease: JobLease) -> None:
        steps = {"train": self._train, "check": self._check, "shard": self._shard, "rank": self._rank}
        steps[lease.work.stage](lease, lease.work.run)

    def unload(self) -> str:
        """End the detector's process and remove its files. Returns what it printed that has not been taken."""
        scorer, self._scorer, self.loaded_run = self._scorer, None, None
        if scorer:
            scorer.process.close()
        shutil.rmtree(self.folder, ignore_errors=True)
        printed, self._training_log = self._training_log, ""
        return scorer.process.take_log() if scorer else printed

    def _start(self, run: Run, wheels: list[str]) -> Scorer:
        self.unload()
        self.folder.mkdir(parents=True)
        spec = fetch_spec(run, self.folder)
        workspace = stage(spec, Path(tempfile.mkdtemp(dir=self.folder)), wheels=wheels)
        self._scorer, self.loaded_run = Scorer(spec, workspace, self.confinement, self.watch), run.pk
        return self._scorer

    def _train(self, lease: JobLease, run: Run) -> None:
        self.unload()
        self.folder.mkdir(parents=True)
        record = Training(
            run.submission.pinned(),
            on_progress=lambda share: lease.report(share_done=share),
            on_log=lambda log: setattr(self, "_training_log", log),
            watch=self.watch,
        ).write(public_examples(files.fetch(run.release)), self.folder / "trained")
        stored = files.store_folder(self.folder / "trained", f"trained/{uuid.uuid4().hex}.zip")
        try:
            with lease.finishing() as run:
                run.trained, run.provenance = stored, {"training": record}
        except BaseException:
            default_storage.delete(stored)
            raise
        self.unload()

    def _check(self, lease: JobLease, run: Run) -> None:
        self.unload()
        wheels = requirements.resolve(run.submission.pinned().requirements)
        release = files.fetch(run.release)
        scorer = self._start(run, wheels)
        texts, labels = release.examples("dev")
        checker = Checker(scorer, Sample(texts, labels))
        check = checker.run(may_reduce=True, calibrate=True)
        # Dev scores are published in detail, so they must all come before the detector has seen any hidden text.
        scores = checker.score_all(texts, lambda share: lease.report(share_done=share))
        with lease.finishing(scores=scores.astype(SCORE_TYPE).tobytes()) as run:
            run.log = scorer.process.take_log()
            run.public_check = {name: value for name, value in asdict(check).items() if name != "fidelity"}
            run.provenance |= provenance.record(scorer, check) | {"wheels": wheels}

    def _shard(self, lease: JobLease, run: Run) -> None:
        if (scorer := self._scorer) is None or self.loaded_run != run.pk:
            scorer = self._start(run, run.provenance["wheels"])
            scorer.load(run.provenance["precision"])
            scorer.reading = run.reading  # what was checked stands, whatever the detector declares this time
        started = time.monotonic()
        texts = hidden_texts(run.release)[lease.work.start : lease.work.stop]
        scores = scorer.score(texts, lambda share: lease.report(share_done=share, seconds=time.monotonic() - started))
        with lease.finishing(scores=scores.values.astype(SCORE_TYPE).tobytes(), truncated=scores.truncated) as run:
            run.staff_log = (run.staff_log + scorer.process.take_log())[-100_000:]

    def _rank(self, lease: JobLease, run: Run) -> None:
        self.unload()
        results, findings = results_of(run)
        with lease.finishing() as run:
            Result.objects.bulk_create(results)
            run.findings = findings
            run.provenance["truncated_share"] = findings["truncated_share"] if run.provenance["precision"] else None
