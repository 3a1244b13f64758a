"""A worker for trials. It runs Detectboard's own code only."""

import logging
import queue
import threading
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
from cryptography.fernet import Fernet
from django.db import DatabaseError, Error, close_old_connections

from evaluator.data.language import identify
from evaluator.errors import Failure, Reason
from evaluator.packages.languages import covers, no_verdict
from evaluator.scoring.explaining import Feature, explain, oriented_scores, tokens_by_removal
from evaluator.scoring.scorer import Scorer
from leaderboard.queue.base_worker import BaseWorker
from leaderboard.queue.models import Queue
from leaderboard.submissions.models import Run
from leaderboard.trials.models import Answer, StoredEvidence, Trial
from leaderboard.trials.passages import main_language, passages_of
from leaderboard.trials.verdicts import NoVerdictError
from leaderboard.workflows.trials.judging import verdict_on
from leaderboard.workflows.trials.loaded import LoadedDetectors

logger = logging.getLogger(__name__)

SHOWN_FEATURES = 6


class Unexplained(NamedTuple):
    """A trial that has its verdicts. `highest` holds, by run, the number of the passage that it scored highest."""

    pk: str
    passages: list[str]
    runs: list[Run]
    answers: list[Answer]
    highest: dict[int, int]


class UnwantedError(Exception):
    """The reader has deleted the trial, or stopped waiting."""


class TrialWorker(BaseWorker):
    """It takes no lease: a trial's text reaches it only in a message, so a lost one cannot be tried again.

    Evidence takes far longer than scores. So another thread finds it, and gives way to every verdict.
    """

    def __init__(self) -> None:
        super().__init__(Queue.TRIALS)
        self.detectors = LoadedDetectors(self.folder, has_sandbox=not self.record.sandbox_problem)
        self._unexplained = queue.SimpleQueue[Unexplained]()

    def answer(self, pk: str, encrypted: str) -> None:
        """Score a trial's text with each of its detectors, storing each answer as it comes."""
        waiting = Trial.queued().filter(pk=pk)
        trial = waiting.first()
        if trial is None or not waiting.update(started=True, key=""):  # too late, or a repeat
            return
        text = Fernet(trial.key).decrypt(encrypted).decode()
        run_by_id = Run.objects.select_related("submission", "release").in_bulk(trial.runs)
        runs = [run_by_id[run] for run in trial.runs]
        answers: list[Answer] = []
        highest: dict[int, int] = {}
        with self.detectors.precedence():
            passages = passages_of(text, runs[0].release.manifest)
            languages = [identify(passage) for passage in passages]
            for run in runs:
                try:
                    answer, scores = self._try(run, passages, languages)
                except Exception as error:
                    answer, scores = {"failed": _reason_for(run, error)}, {}
                if scores:
                    highest[run.pk] = max(scores, key=scores.__getitem__)
                else:
                    answer["evidence"] = None
                answers.append(answer)
                Trial.objects.filter(pk=pk).update(answers=answers)
        if highest:
            self._unexplained.put(Unexplained(pk, passages, runs, answers, highest))

    def start_explaining(self) -> None:
        threading.Thread(target=self._keep_explaining, name="evidence", daemon=True).start()

    def explain_waiting(self) -> None:
        """Find the evidence for every trial that lacks it."""
        while not self._unexplained.empty():
            self._explain(self._unexplained.get())

    def sign_off(self) -> None:
        super().sign_off()
        self.detectors.close()

    def _keep_explaining(self) -> None:
        while not self.stopping.is_set():
            try:
                self._explain(self._unexplained.get())
            except Error as error:
                logger.warning("A trial's evidence could not be stored: %s", type(error).__name__)
            close_old_connections()

    def _explain(self, trial: Unexplained) -> None:
        """Store each detector's evidence as it comes, for as long as the reader wants it."""
        for run, answer in zip(trial.runs, trial.answers, strict=True):
            if (number := trial.highest.get(run.pk)) is None:
                continue
            try:
                answer["evidence"] = self._evidence(trial, run, number)
            except UnwantedError:
                return
            except Exception as error:
                _reason_for(run, error)
                answer["evidence"] = None
            Trial.objects.filter(pk=trial.pk).update(answers=trial.answers)

    def _while_wanted(self, trial: Unexplained, run: Run) -> AbstractContextManager[Scorer]:
        if not Trial.recent().filter(pk=trial.pk).exists():
            raise UnwantedError
        return self.detectors.using(run)

    def _try(self, run: Run, passages: list[str], languages: list[str]) -> tuple[Answer, dict[int, float]]:
        """Return a detector's answer, and by their numbers the scores of the passages that may be explained."""
        language = main_language(languages)
        if not covers(run.languages, language):
            return {"language": language, "withheld": no_verdict(run.languages, language)}, {}
        numbers = [number for number, own in enumerate(languages) if own == language or not language]
        with self.detectors.using(run) as scorer:
            scored = scorer.score([passages[number] for number in numbers])
        scores = dict(zip(numbers, run.score_scale.oriented(scored.values).tolist(), strict=True))
        answer: Answer = {"language": language, "truncated": scored.truncated}
        try:
            answer["verdict"] = verdict_on(run, passages, scores, language)._asdict()
        except NoVerdictError as reason:
            answer["withheld"] = str(reason)
            if not run.release.manifest.demo:  # a reader would take the evidence for the verdict that was withheld
                return answer, {}
        return answer, scores

    def _evidence(self, trial: Unexplained, run: Run, number: int) -> StoredEvidence:
        """Explain a passage. A pretrained model's gradients would take a minute, and could give way to no verdict."""
        passage = trial.passages[number]

        def score_one_at_a_time(texts: list[str]) -> np.ndarray:
            scores = []
            for text in texts:
                with self._while_wanted(trial, run) as scorer:
                    scores.append(oriented_scores(scorer, [text])[0])
            return np.array(scores)

        spec = run.submission.spec
        method = spec.explanation
        features: list[Feature] = []
        if spec.runs_pretrained and method in ("gradients", "removal"):
            method, tokens = "removal", tokens_by_removal(score_one_at_a_time, passage)
        else:
            with self._while_wanted(trial, run) as scorer:
                explanation = explain(scorer, passage)
            method, tokens, features = explanation.method, explanation.tokens, explanation.features
        return {
            "passage": number,
            "method": method,
            "spans": [(token.start, token.end, round(token.attribution, 2)) for token in tokens],
            "features": [feature._asdict() for feature in features[:SHOWN_FEATURES]],
        }


def _reason_for(run: Run, error: Exception) -> str:
    """Log that a detector has failed, and return the reason. An error of the database is raised again."""
    if isinstance(error, DatabaseError):
        raise error
    # Neither the message nor the detector's log is written out, since they may quote the text.
    reason = error.reason if isinstance(error, Failure) else Reason.INTERNAL
    logger.warning("A trial of run %s failed: %s (%s)", run.pk, reason.title, type(error).__name__)
    return reason.title
