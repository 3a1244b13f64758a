"""A worker for trials. It runs Detectboard's own code only, and keeps the last few detectors loaded."""

import logging
import shutil
import tempfile
from pathlib import Path

from cryptography.fernet import Fernet
from django.conf import settings
from django.db import DatabaseError

from evaluator.data.language import identify
from evaluator.errors import Failure, Reason
from evaluator.packages.languages import covers
from evaluator.packages.workspace import stage
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.limits import Limits
from evaluator.scoring.explaining import explain
from evaluator.scoring.scorer import Scorer
from leaderboard.queue.base_worker import BaseWorker
from leaderboard.queue.models import Queue
from leaderboard.submissions.models import Run
from leaderboard.trials.models import Answer, Trial
from leaderboard.workflows.runs.stages import fetch_spec

logger = logging.getLogger(__name__)

MAX_LOADED = 3
SHOWN_FEATURES = 6
SECONDS = 120


class TrialWorker(BaseWorker):
    """It takes no lease: a trial's text exists only in its message, so a lost one cannot be tried again."""

    def __init__(self) -> None:
        super().__init__(Queue.TRIALS)
        self._loaded: dict[int, tuple[Scorer, Path]] = {}

    def answer(self, pk: str, encrypted: str) -> None:
        """Score and explain a trial's text with each of its detectors, storing each answer as it comes."""
        waiting = Trial.queued().filter(pk=pk)
        trial = waiting.first()
        if trial is None or not waiting.update(started=True, key=""):  # too late, or a repeat
            return
        text = Fernet(trial.key).decrypt(encrypted).decode()
        language = identify(text)
        answers: list[Answer] = []
        for run in trial.runs:
            try:
                answers.append(self._try(Run.objects.select_related("submission").get(pk=run), text, language))
            except DatabaseError:
                raise
            except Exception as error:
                # Neither the message nor the detector's log is written out, since they may quote the text.
                reason = error.reason if isinstance(error, Failure) else Reason.INTERNAL
                logger.warning("A trial of run %s failed: %s (%s)", run, reason.title, type(error).__name__)
                answers.append({"failed": reason.title})
                self._unload(run)
            Trial.objects.filter(pk=pk).update(answers=answers)

    def sign_off(self) -> None:
        super().sign_off()
        for run in list(self._loaded):
            self._unload(run)

    def _try(self, run: Run, text: str, language: str) -> Answer:
        if not covers(run.languages, language):
            return {"language": language}
        scorer = self._scorer(run)
        explanation = explain(scorer, text)
        scorer.process.take_log()
        return {
            "language": language,
            "score": explanation.score,
            "probability": explanation.probability,
            "method": explanation.method,
            "spans": [(token.start, token.end, round(token.attribution, 2)) for token in explanation.tokens],
            "features": [feature._asdict() for feature in explanation.features[:SHOWN_FEATURES]],
        }

    def _scorer(self, run: Run) -> Scorer:
        """Return the run's detector, loading it in place of the one that has gone longest unused."""
        if run.pk in self._loaded:
            self._loaded[run.pk] = self._loaded.pop(run.pk)
            return self._loaded[run.pk][0]
        if len(self._loaded) >= MAX_LOADED:
            self._unload(next(iter(self._loaded)))
        (folder := self.folder / str(run.pk)).mkdir(parents=True, exist_ok=True)
        spec = fetch_spec(run, folder)
        limits = Limits(**settings.DETECTOR_LIMITS | {"call_seconds": SECONDS, "load_seconds": SECONDS})
        confinement = Confinement("plain" if self.record.sandbox_problem else "sandbox", limits, (settings.HOME,))
        scorer = Scorer(spec, stage(spec, Path(tempfile.mkdtemp(dir=folder))), confinement)
        self._loaded[run.pk] = scorer, folder
        scorer.fits_in_fp32 &= run.provenance.fits_in_fp32
        scorer.load_widest()
        scorer.score_scale = run.score_scale
        return scorer

    def _unload(self, run: int) -> None:
        if loaded := self._loaded.pop(run, None):
            loaded[0].close()
        shutil.rmtree(self.folder / str(run), ignore_errors=True)
