"""Sending a closed entry's texts, from wherever the last attempt stopped."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress

from django.db import connection

from detectors.http import HttpDetectorError
from detectors.http.client import StatusError
from detectors.http.detector import HttpDetector, RefusedTextError
from leaderboard.closed.answers import StoredAnswers
from leaderboard.closed.models import ClosedEntry
from leaderboard.closed.texts import texts_to_send
from leaderboard.queue.leases import DATABASE_AWAY, Lease, wait_for_database
from leaderboard.releases.models import Release

# A batch counts as exposed before it goes, so it is small: this many texts for each request that may be under way.
BATCH_ROUNDS = 8
# How long an answer may wait to be saved.
SAVE_SECONDS = 0.1
# A vendor that could leave out more than this could choose the texts that it is judged on.
MAX_REFUSED_SHARE = 0.05
# It is long enough for APIs that refuse short texts. Its score is not used.
TEST_TEXT = (
    "This paragraph is sent before any other text, to find out whether the address is right, whether the key is "
    "accepted and whether the answer holds a score where the description says that it does. It belongs to no release, "
    "and nothing is concluded from the score that it gets. If any of those three things is wrong, the work stops here, "
    "and the people who asked for it are told why before a single hidden text has left the server."
)


class SendingError(Exception):
    """Sending cannot go on until staff have acted. The message quotes no hidden text, but `staff_log` may."""

    def __init__(self, problem: str, staff_log: str = "") -> None:
        super().__init__(problem)
        self.staff_log = staff_log


class Sender:
    """One attempt at an entry. `watch` raises when the attempt must end."""

    def __init__(self, lease: Lease[ClosedEntry], watch: Callable[[], None]) -> None:
        self.lease, self.entry, self.watch = lease, lease.work, watch
        self.texts = texts_to_send(self.entry.release, self.entry.sample)
        self.answers = StoredAnswers(self.entry.description, self.entry.answers_since)
        self.detector = HttpDetector(self.answers, **self.entry.options)

    def send(self) -> StoredAnswers:
        """Get an answer to every text that has none and is not refused, and return them all."""
        self.answers.load(self.texts)
        if self._unanswered(range(len(self.texts))):
            try:
                client = self.detector.client
            except HttpDetectorError as error:
                raise SendingError(f"On the worker {self.entry.worker}, {error} Every worker needs it.") from None
            with closing(client):
                self._send_batches()
        self._check_scale(self.texts)
        self._refuse_if_retired()
        return self.answers

    def _send_batches(self) -> None:
        if not self.entry.sent:
            self._test()
        size = BATCH_ROUNDS * self.entry.description.concurrency
        for start in range(0, len(self.texts), size):
            batch = range(start, min(start + size, len(self.texts)))
            self.answers.load(self.texts[start : batch.stop])  # a worker that lost its lease may have saved more
            while unanswered := self._unanswered(batch):
                self._send(batch, unanswered)
            self._check_scale(self.texts[start : batch.stop])

    def _test(self) -> None:
        """Try the key and the description on a text that is not hidden, so that the host's own words can be shown."""
        self._refuse_if_retired()
        try:
            self._score([TEST_TEXT])
        except HttpDetectorError as error:
            raise SendingError(f"No hidden text was sent. {error}") from None
        self._check_scale([TEST_TEXT])

    def _send(self, batch: range, unanswered: list[int]) -> None:
        """Send the unanswered texts of a batch, until one is refused."""
        self.watch()
        self._refuse_if_retired()
        self.entry.sent = max(self.entry.sent, batch.stop)
        self.lease.report(sent=self.entry.sent, share_done=batch.start / len(self.texts))
        try:
            self._score([self.texts[position] for position in unanswered])
        except RefusedTextError as error:
            self._leave_out(error)
        except StatusError as error:
            raise SendingError(f"{self.entry.host} answered {error.status}. {error.advice}", str(error)) from None
        except HttpDetectorError as error:
            raise SendingError(f"{self.entry.host} was out of reach, busy or gave no score.", str(error)) from None

    def _score(self, texts: list[str]) -> None:
        """Run the detector, saving each answer as it arrives. If interrupted, await those that are on their way."""
        with ThreadPoolExecutor(1) as pool:
            scoring = pool.submit(self.detector, texts)
            try:
                while wait([scoring], SAVE_SECONDS).not_done:
                    self._save_arrivals()
                    self.watch()
            finally:
                while not scoring.done():
                    self.detector.client.stopping.set()  # each time, since a call that is just beginning clears it
                    wait([scoring], SAVE_SECONDS)
                    with suppress(*DATABASE_AWAY):
                        self.answers.flush()
                wait_for_database()
                self.answers.flush()  # they are paid for, whoever holds the lease now
        scoring.result()

    def _save_arrivals(self) -> None:
        try:
            if self.answers.flush():
                self.lease.report(retries=0)  # it raises if staff have stopped the entry
        except DATABASE_AWAY:  # the answers wait in memory, and no other batch begins
            connection.close()

    def _unanswered(self, positions: range) -> list[int]:
        refused = set(self.entry.refused)
        return [at for at in positions if at not in refused and self.answers.answer_to(self.texts[at]).score is None]

    def _leave_out(self, error: RefusedTextError) -> None:
        self.entry.refused = sorted([*self.entry.refused, self.texts.index(error.text)])
        self.lease.report(refused=self.entry.refused, staff_log=str(error))
        if len(self.entry.refused) > MAX_REFUSED_SHARE * len(self.texts):
            problem = f"{self.entry.host} refused more than {MAX_REFUSED_SHARE:.0%} of the texts."
            raise SendingError(f"{problem} If they are too long, set max_characters.", str(error))

    def _check_scale(self, texts: list[str]) -> None:
        scores = (self.answers.answer_to(text).score or 0 for text in texts)
        if self.entry.score_scale.scale == "probability" and not all(0 <= score <= 1 for score in scores):
            scale = self.entry.description.scale
            raise SendingError(f'A score is outside the range of the scale "{scale}". Correct it in the description.')

    def _refuse_if_retired(self) -> None:
        if Release.objects.filter(pk=self.entry.release_id, retired_at__isnull=False).exists():
            raise SendingError("Its release was retired.")
