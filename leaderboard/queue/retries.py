"""When failed work is tried again, and when it is given up."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models.functions import Now

from leaderboard.queue.leases import Lease
from leaderboard.queue.models import NO_LEASE, Leasable


@dataclass(frozen=True)
class RetryPolicy:
    """The delay starts at `first_delay`, and grows by a factor with each failure up to `max_delay`."""

    max_attempts: float
    first_delay: timedelta = timedelta(0)
    max_delay: timedelta = timedelta(0)
    growth: int = 3

    def delay(self, failures: int) -> timedelta:
        return min(self.first_delay * self.growth ** min(failures - 1, 10), self.max_delay)


# Its lease has been waited out already, so there is no further delay.
AFTER_LOST_WORKER = RetryPolicy(max_attempts=5)


def retry(work: Leasable, policy: RetryPolicy, counter: str = "retries") -> bool:
    """Count a failed attempt in the field `counter`, and put the work back. Return False if that was its last."""
    failures = getattr(work, counter) + 1
    if failures >= policy.max_attempts:
        return False
    attempt = Lease(work).held()
    attempt.update(**NO_LEASE, **{counter: failures}, share_done=0, not_before=Now() + policy.delay(failures))
    return True
