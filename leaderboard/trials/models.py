"""A trial: one text that a reader has sent to Try a text."""

import uuid
from datetime import timedelta
from typing import TypedDict

from django.db import models
from django.utils import timezone

WAIT, KEPT = timedelta(minutes=5), timedelta(minutes=15)


class Answer(TypedDict, total=False):
    """What one detector made of a text, or why it `failed`. A span is its start, its end and its attribution.

    A detector that is not made for the text's `language` is not run, and its answer holds nothing else.
    """

    language: str
    score: float
    probability: float | None
    method: str
    spans: list[tuple[int, int, float]]
    features: list[dict[str, str | float | None]]
    failed: str


class Trial(models.Model):
    """A request to score one text. The text itself is only in the worker's message and on the reader's page.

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
        return len(self.answers) < len(self.runs) and timezone.now() - self.created_at < WAIT

    @classmethod
    def queued(cls) -> models.QuerySet[Trial]:
        return cls.objects.filter(started=False, created_at__gt=timezone.now() - WAIT)

    @classmethod
    def forget_old(cls) -> None:
        cls.objects.filter(created_at__lt=timezone.now() - KEPT).delete()
