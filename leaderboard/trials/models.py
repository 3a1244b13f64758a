"""A trial, which is one text that a reader has sent to Try a text, and the reader's own copy of that text."""

import uuid
from datetime import timedelta
from typing import TypedDict

from django.db import models
from django.utils import timezone

from detectors.builtin import Explanation as Method
from evaluator.records import Json

WAIT, KEPT = timedelta(minutes=5), timedelta(minutes=15)


class StoredEvidence(TypedDict):
    """What moved the score of one `passage`. A span is its start, its end and its attribution."""

    passage: int
    method: Method
    spans: list[tuple[int, int, float]]
    features: list[Json]


class Answer(TypedDict, total=False):
    """One detector's `verdict` on a text, as a `Verdict`'s fields, or why it is `withheld`, or why it `failed`.

    `truncated` counts the passages that were too long for it. `evidence` comes last, and is None if there is none.
    """

    language: str
    verdict: Json
    withheld: str
    failed: str
    truncated: int
    evidence: StoredEvidence | None


class Trial(models.Model):
    """A request to score one text, which is in the worker's message and not here.

    A broker may save its messages, so the text is encrypted there. `key` is erased as soon as a worker has it.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    key = models.CharField(max_length=44, default="")
    runs: models.JSONField[list[int]] = models.JSONField()
    answers: models.JSONField[list[Answer]] = models.JSONField(default=list, db_column="found")
    started = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return str(self.id)

    @property
    def is_waiting(self) -> bool:
        finished = sum("evidence" in answer for answer in self.answers)
        return finished < len(self.runs) and timezone.now() - self.created_at < WAIT

    @classmethod
    def recent(cls) -> models.QuerySet[Trial]:
        """Return the trials whose readers may still be waiting."""
        return cls.objects.filter(created_at__gt=timezone.now() - WAIT)

    @classmethod
    def queued(cls) -> models.QuerySet[Trial]:
        return cls.recent().filter(started=False)

    @classmethod
    def forget_old(cls) -> None:
        """Delete the trials and the drafts that have been kept for long enough."""
        Draft.objects.filter(created_at__lt=timezone.now() - KEPT).delete()
        cls.objects.filter(created_at__lt=timezone.now() - KEPT).delete()


class Draft(models.Model):
    """The form as a reader sent it, encrypted under a secret that only their browser keeps.

    `reader` is a hash of that secret. A draft that was refused has no `trial`.
    """

    reader = models.CharField(max_length=64, db_index=True)
    encrypted = models.TextField()
    trial = models.OneToOneField(Trial, models.CASCADE, null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Draft {self.pk}"
