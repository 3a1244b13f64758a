"""A worker for trials. It runs Detectboard's own code only, and keeps the last few detectors loaded."""

import logging
import shutil
import tempfile
from pathlib import Path

import numpy as np
from cryptography.fernet import Fernet
from django.conf import settings
from django.db import DatabaseError

from evaluator.data.language import ENGLISH, identify
from evaluator.data.prose import count_words
from evaluator.errors import Failure, Reason
from evaluator.packages.languages import covers, no_verdict
from evaluator.packages.workspace import stage
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.limits import Limits
from evaluator.scoring.explaining import explain
from evaluator.scoring.scorer import Scorer
from leaderboard.jobs.models import Stage
from leaderboard.queue.base_worker import BaseWorker
from leaderboard.queue.models import Queue
from leaderboard.releases import files
from leaderboard.results.recording import score_by_text, scores_of, texts_of
from leaderboard.submissions.models import Run
from leaderboard.submissions.training_data import training_overlap_of
from leaderboard.trials.models import Answer, StoredEvidence, Trial
from leaderboard.trials.passages import main_language, passages_of
from leaderboard.trials.verdicts import MIN_WORDS, DevScore, NoVerdictError, Verdict, judge
from leaderboard.workflows.runs.stages import fetch_spec

logger = logging.getLogger(__name__)

MAX_LOADED = 3
SHOWN_FEATURES = 6
SECONDS = 120


class TrialWorker(BaseWorker):
    """It takes no lease: a trial's text reaches it only in a message, so a lost one cannot be tried again."""

    def __init__(self) -> None:
        super().__init__(Queue.TRIALS)
        self._loaded: dict[int, tuple[Scorer, Path]] = {}

    def answer(self, pk: str, encrypted: str) -> None:
        """Score a trial's text with each of its detectors and then explain it, storing each step as it ends.

        Evidence can take far longer than scores, so no verdict waits for it or is lost with it.
        """
        waiting = Trial.queued().filter(pk=pk)
        trial = waiting.first()
        if trial is None or not waiting.update(started=True, key=""):  # too late, or a repeat
            return
        text = Fernet(trial.key).decrypt(encrypted).decode()
        runs = Run.objects.select_related("submission", "release").in_bulk(trial.runs)
        passages = passages_of(text, runs[trial.runs[0]].release.manifest)
        languages = [identify(passage) for passage in passages]
        answers: list[Answer] = []
        highest: dict[int, int] = {}  # by run, the passage that it scored highest
        for run in trial.runs:
            try:
                answer, scores = self._try(runs[run], passages, languages)
            except Exception as error:
                answer, scores = {"failed": self._give_up(run, error)}, {}
            if scores:
                highest[run] = max(scores, key=scores.__getitem__)
            answers.append(answer)
            Trial.objects.filter(pk=pk).update(answers=answers)
        for run, answer in zip(trial.runs, answers, strict=True):
            try:
                answer["evidence"] = self._evidence(runs[run], passages, highest[run]) if run in highest else None
            except Exception as error:
                self._give_up(run, error)
                answer["evidence"] = None
            Trial.objects.filter(pk=pk).update(answers=answers)

    def sign_off(self) -> None:
        super().sign_off()
        for run in list(self._loaded):
            self._unload(run)

    def _try(self, run: Run, passages: list[str], languages: list[str]) -> tuple[Answer, dict[int, float]]:
        """Return a detector's answer, and by their numbers the scores of the passages that may be explained."""
        language = main_language(languages)
        if not covers(run.languages, language):
            return {"language": language, "withheld": no_verdict(run.languages, language)}, {}
        numbers = [number for number, own in enumerate(languages) if own == language or not language]
        scorer = self._scorer(run)
        scored = scorer.score([passages[number] for number in numbers])
        scorer.process.take_log()
        scores = dict(zip(numbers, scorer.score_scale.oriented(scored.values).tolist(), strict=True))
        answer: Answer = {"language": language, "truncated": scored.truncated}
        try:
            answer["verdict"] = _verdict(run, passages, scores, language)._asdict()
        except NoVerdictError as reason:
            answer["withheld"] = str(reason)
            if not run.release.manifest.demo:  # a reader would take the evidence for the verdict that was withheld
                return answer, {}
        return answer, scores

    def _evidence(self, run: Run, passages: list[str], number: int) -> StoredEvidence:
        scorer = self._scorer(run)
        explanation = explain(scorer, passages[number])
        scorer.process.take_log()
        return {
            "passage": number,
            "method": explanation.method,
            "spans": [(token.start, token.end, round(token.attribution, 2)) for token in explanation.tokens],
            "features": [feature._asdict() for feature in explanation.features[:SHOWN_FEATURES]],
        }

    def _give_up(self, run: int, error: Exception) -> str:
        """Unload a detector that has failed, and return the reason. An error of the database is raised again."""
        if isinstance(error, DatabaseError):
            raise error
        # Neither the message nor the detector's log is written out, since they may quote the text.
        reason = error.reason if isinstance(error, Failure) else Reason.INTERNAL
        logger.warning("A trial of run %s failed: %s (%s)", run, reason.title, type(error).__name__)
        self._unload(run)
        return reason.title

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


def _verdict(run: Run, passages: list[str], scores: dict[int, float], language: str) -> Verdict:
    """Judge a text by the scores of its passages, or raise NoVerdictError."""
    words = sum(count_words(passages[number]) for number in scores)
    if run.release.manifest.demo:
        raise NoVerdictError("This board holds demo data, which cannot show how often a detector wrongs real writers.")
    if words < MIN_WORDS:
        raise NoVerdictError(f"The text is too short. A verdict needs {MIN_WORDS} words, and it has {words}.")
    if not language:
        raise NoVerdictError("The text is not clearly in one language, so there are no texts to set it against.")
    assert run.findings is not None
    return judge(
        [scores.get(number) for number in range(len(passages))],
        passage_words=words // len(scores),
        language=language,
        dev=_dev_scores(run, language),
        board_threshold=run.findings.threshold_for(language),
    )


def _dev_scores(run: Run, language: str) -> list[DevScore]:
    """Return a run's scores of the public dev texts in a language. Text of no stated language is taken as English.

    Suites that the detector was trained on are left out, since it would be surer of their humans than of a stranger.
    """
    if len(scores_of(run, Stage.DEV)) != len(texts_of(run, Stage.DEV)):  # an earlier version scored other texts
        return []
    score_of, seen = score_by_text(run, Stage.DEV), training_overlap_of(run).seen_suites
    rows = files.fetch(run.release).table("dev", ["text", "label", "group", "suite", "language"]).to_pylist()
    left_out = {row["text"] for row in rows if row["suite"] in seen}
    distinct = {
        row["text"]: row
        for row in rows
        if row["text"] in score_of and row["text"] not in left_out and (row["language"] or ENGLISH) == language
    }
    scores = run.score_scale.oriented(np.array([score_of[text] for text in distinct])).tolist()
    return [
        DevScore(score, row["label"], count_words(text), row["group"])
        for score, (text, row) in zip(scores, distinct.items(), strict=True)
    ]
