"""The detector that a description describes."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import islice
from typing import Any
from urllib.parse import quote

from pydantic import JsonValue

from detectors.http import HttpDetectorError
from detectors.http.cache import AnswerCache, AnswerStore
from detectors.http.client import Client, StatusError, StoppedError
from detectors.http.description import ID_PLACEHOLDER, Description, Task
from detectors.http.values import leaves, value_at

REFUSED_TEXT_STATUSES = (400, 413, 422)
# The task has expired, or was started with another key.
LOST_TASK_STATUSES = (403, 404, 410)
MAX_PATHS_LISTED = 12


class RefusedTextError(HttpDetectorError):
    """The server would not score one text. The message quotes its start."""

    def __init__(self, text: str, cause: str) -> None:
        super().__init__(f"The text that begins {text[:50]!r} ({len(text):,} characters) was refused. {cause}")
        self.text = text


class HttpDetector:
    """Scores each text from the cache, or else by sending it. The options are the keys of a `Description`.

    The cache is the user's file of answers, unless another is given.
    """

    def __init__(self, cache: AnswerStore | None = None, /, **description: Any) -> None:
        self.description = Description.model_validate(description)
        self.scale = self.description.score_scale
        self.higher_is_machine = self.description.higher_is_machine
        self.truncated = 0
        self.cache = cache or AnswerCache(self.description)
        self._has_fetched = False

    @cached_property
    def client(self) -> Client:
        """Made on first use, so that a run from the cache alone needs no key."""
        return Client(self.description)

    def __call__(self, texts: list[str]) -> list[float]:
        self.truncated = sum(map(self.description.truncates, texts))
        hashes = [self.description.request_hash(text) for text in texts]
        scores: dict[str, float] = {}
        unsent: dict[str, str] = {}
        for request_hash, text in zip(hashes, texts, strict=True):
            if (score := self.cache.score(request_hash)) is None:
                unsent[request_hash] = text
            else:
                scores[request_hash] = score
        if unsent and not self._has_fetched:  # one goes alone, so that a wrong key or description costs one text
            first = next(iter(unsent))
            scores |= self._fetch_all({first: unsent.pop(first)})
            self._has_fetched = True
        if unsent:
            scores |= self._fetch_all(unsent)
        return [scores[request_hash] for request_hash in hashes]

    def _fetch_all(self, texts: dict[str, str]) -> dict[str, float]:
        """Send texts side by side, and return their scores by the same hashes.

        After a failure or an interruption no more are sent, but answers that are on their way are awaited and saved.
        """
        stopping = self.client.stopping
        stopping.clear()

        def fetch(request_hash: str, text: str) -> float | None:
            try:
                return self._fetch(request_hash, text)
            except StoppedError:  # the failure to report is another thread's
                return None
            except Exception:
                stopping.set()
                raise

        with ThreadPoolExecutor(self.description.concurrency) as pool:
            try:
                fetched = dict(zip(texts, pool.map(fetch, texts.keys(), texts.values()), strict=True))
            finally:
                stopping.set()
        scores = {request_hash: score for request_hash, score in fetched.items() if score is not None}
        if len(scores) < len(texts):
            raise HttpDetectorError("The run was stopped.")
        return scores

    def _fetch(self, request_hash: str, text: str) -> float:
        """Get the answer to one text, save it, and return its score."""
        task = self.description.task
        answer = self.client.without_key(self._run_task(task, request_hash, text) if task else self._post(text))
        self.cache.save_answer(request_hash, answer)
        score = self.description.score_in(answer)
        if score is None:
            raise self._missing(f"number at {self.description.score}", answer)
        return score

    def _post(self, text: str) -> JsonValue:
        try:
            return self.client.request("POST", self.description.url, self.description.request_body(text))
        except StatusError as error:
            if error.status in REFUSED_TEXT_STATUSES:
                raise RefusedTextError(text, str(error)) from None
            raise

    def _run_task(self, task: Task, request_hash: str, text: str) -> JsonValue:
        """Return the result of a text's task. One that an earlier run started is taken up, since it is paid for."""
        if task_id := self.cache.task(request_hash):
            try:
                return self._poll(task, task_id, request_hash, text)
            except StatusError as error:
                if error.status not in LOST_TASK_STATUSES:
                    raise
        answer = self._post(text)
        new_id = value_at(answer, task.id)
        if not isinstance(new_id, str | int) or new_id == "":
            raise self._missing(f"task id at {task.id}", answer)
        self.cache.save_task(request_hash, str(new_id))
        self.client.stopping.wait(task.poll_seconds)
        return self._poll(task, str(new_id), request_hash, text)

    def _poll(self, task: Task, task_id: str, request_hash: str, text: str) -> JsonValue:
        """Ask after a task until it ends, and return its result."""
        url = task.url.replace(ID_PLACEHOLDER, quote(task_id, safe=""))
        deadline = time.monotonic() + task.timeout_seconds
        while True:
            answer = self.client.request("GET", url)
            state = value_at(answer, task.state)
            if state == task.succeeded:
                return answer
            if state == task.failed:  # its answer may hold a score of 0, which must not be read as one
                self.cache.save_task(request_hash, None)
                reason = self.client.quote(value_at(answer, task.error) if task.error else answer)
                raise RefusedTextError(text, f"Its task at {self.description.host} failed ({reason}).")
            if state is None:
                raise self._missing(f"state at {task.state}", answer)
            if time.monotonic() > deadline:
                raise HttpDetectorError(
                    f"A task at {self.description.host} was still in the state {self.client.quote(state)} after "
                    f"{task.timeout_seconds:g} s. The next run asks after it again."
                )
            self.client.stopping.wait(task.poll_seconds)

    def _missing(self, what: str, answer: JsonValue) -> HttpDetectorError:
        """Return the error for an answer that lacks something, with enough of the answer to mend the description."""
        numbers = (path for path, value in leaves(answer) if type(value) in (int, float))
        paths = self.client.quote(", ".join(islice(numbers, MAX_PATHS_LISTED)))
        hint = f"It has numbers at: {paths}. " if paths else ""
        return HttpDetectorError(
            f"The answer from {self.description.host} has no {what}. {hint}It begins: {self.client.quote(answer)}"
        )
