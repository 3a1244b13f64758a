"""The detectors that a worker keeps loaded for trials, which its verdicts and its evidence take turns to use."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from evaluator.packages.workspace import stage
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.limits import Limits
from evaluator.scoring.scorer import Scorer
from leaderboard.submissions.models import Run
from leaderboard.workflows.runs.stages import fetch_spec

MAX_LOADED = 3
SECONDS = 120


class LoadedDetectors:
    """Keeps the last few detectors loaded, in `folder`. One thread at a time may use them."""

    def __init__(self, folder: Path, *, has_sandbox: bool) -> None:
        self.folder, self.has_sandbox = folder, has_sandbox
        self._scorers: dict[int, Scorer] = {}
        self._in_use, self._precedence = threading.Lock(), threading.RLock()

    @contextmanager
    def precedence(self) -> Iterator[None]:
        """Keep other threads from starting to use a detector."""
        with self._precedence:
            yield

    @contextmanager
    def using(self, run: Run) -> Iterator[Scorer]:
        """Yield the run's detector. It is unloaded if the block raises, and what it prints is dropped."""
        with self._precedence:
            self._in_use.acquire()
        try:
            yield (scorer := self._scorer(run))
            scorer.process.take_log()
        except Exception:
            self._unload(run.pk)
            raise
        finally:
            self._in_use.release()

    def close(self) -> None:
        with self._precedence, self._in_use:
            for run in list(self._scorers):
                self._unload(run)
            shutil.rmtree(self.folder, ignore_errors=True)

    def _scorer(self, run: Run) -> Scorer:
        """Return the run's detector, loading it in place of the one that has gone longest unused."""
        if run.pk in self._scorers:
            self._scorers[run.pk] = self._scorers.pop(run.pk)
            return self._scorers[run.pk]
        if len(self._scorers) >= MAX_LOADED:
            self._unload(next(iter(self._scorers)))
        (workspace_folder := self.folder / str(run.pk) / "workspace").mkdir(parents=True)
        spec = fetch_spec(run, workspace_folder.parent)
        limits = Limits(**settings.DETECTOR_LIMITS | {"call_seconds": SECONDS, "load_seconds": SECONDS})
        confinement = Confinement("sandbox" if self.has_sandbox else "plain", limits, (settings.HOME,))
        self._scorers[run.pk] = scorer = Scorer(spec, stage(spec, workspace_folder), confinement)
        scorer.fits_in_fp32 &= run.provenance.fits_in_fp32
        scorer.load_widest()
        scorer.score_scale = run.score_scale
        return scorer

    def _unload(self, run: int) -> None:
        if scorer := self._scorers.pop(run, None):
            scorer.close()
        shutil.rmtree(self.folder / str(run), ignore_errors=True)
