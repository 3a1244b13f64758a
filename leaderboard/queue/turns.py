"""How long one piece of work keeps a worker while submitters wait for it."""

import time
from collections.abc import Callable

from django.db import connection

from leaderboard.queue.leases import DATABASE_AWAY, LeaseLostError

LOOK_SECONDS = 2


class TurnOverError(LeaseLostError):
    """The worker leaves the work for later, to serve someone who has been waiting."""


class Turn:
    """One unbroken spell of a worker on a run, a build or a study, which `subject` names."""

    def __init__(self, subject: object = None, seconds: float = 0) -> None:
        self.subject, self.seconds = subject, seconds
        self._started = self._looked = self._last_unwanted = time.monotonic()

    @property
    def has_time_left(self) -> bool:
        """Whether the turn goes on. After it the worker changes over between jobs, which wastes only a load."""
        return time.monotonic() - self._started < self.seconds

    def end_if_overdue(self, is_wanted: Callable[[], bool]) -> None:
        """Raise, in the middle of a job, once someone has waited for a whole turn."""
        if (now := time.monotonic()) - self._looked < LOOK_SECONDS:
            return
        self._looked = now
        try:
            if not is_wanted():
                self._last_unwanted = now
            elif now - self._last_unwanted >= self.seconds:
                raise TurnOverError
        except DATABASE_AWAY:  # the work can go on without it
            connection.close()
