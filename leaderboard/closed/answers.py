"""The answers that have been paid for. They are in the database, so that any worker can go on where another stopped."""

import hashlib
from collections import deque
from collections.abc import Iterable
from datetime import datetime

from django.utils import timezone
from pydantic import JsonValue

from detectors.http.description import Description
from leaderboard.closed.models import Answer

KEYS_PER_QUERY = 500


class StoredAnswers:
    """An HTTP detector's store of answers, leaving aside any from before `since`.

    The detector's threads use it in memory. Only the thread that calls `load` and `flush` uses the database.
    """

    def __init__(self, description: Description, since: datetime | None) -> None:
        self.description, self.since = description, since
        self._answers: dict[str, Answer] = {}
        self._unsaved = deque[Answer]()

    def load(self, texts: Iterable[str]) -> None:
        """Read what the database has for these texts."""
        keys = [self._key(self.description.request_hash(text)) for text in texts]
        usable = Answer.objects.filter(saved_at__gte=self.since) if self.since else Answer.objects.all()
        for start in range(0, len(keys), KEYS_PER_QUERY):
            self._answers |= usable.in_bulk(keys[start : start + KEYS_PER_QUERY], field_name="key")

    def flush(self) -> int:
        """Write what has arrived, and return how much. If that fails, it is kept for the next call."""
        arrived = len(self._unsaved)
        for _ in range(arrived):
            Answer.objects.bulk_create(
                [self._unsaved[0]],
                update_conflicts=True,
                unique_fields=["key"],
                update_fields=["score", "task", "saved_at"],
            )
            self._unsaved.popleft()
        return arrived

    def answer_to(self, text: str) -> Answer:
        """Return a text's answer, which is blank if it has none."""
        return self._answer(self.description.request_hash(text))

    def unpaid(self, texts: Iterable[str]) -> list[str]:
        """Return the texts that have neither a score nor a task."""
        return [text for text in texts if (answer := self.answer_to(text)).score is None and not answer.task]

    def score(self, request_hash: str) -> float | None:
        return self._answer(request_hash).score

    def task(self, request_hash: str) -> str | None:
        return self._answer(request_hash).task or None

    def save_answer(self, request_hash: str, answer: JsonValue) -> None:
        self._keep(Answer(key=self._key(request_hash), score=self.description.score_in(answer)))

    def save_task(self, request_hash: str, task: str | None) -> None:
        self._keep(Answer(key=self._key(request_hash), task=task or ""))

    def _answer(self, request_hash: str) -> Answer:
        return self._answers.get(self._key(request_hash)) or Answer()

    def _keep(self, answer: Answer) -> None:
        answer.saved_at = timezone.now()
        self._answers[answer.key] = answer
        self._unsaved.append(answer)

    def _key(self, request_hash: str) -> str:
        return hashlib.sha256(f"{request_hash} {self.description.scale} {self.description.score}".encode()).hexdigest()
