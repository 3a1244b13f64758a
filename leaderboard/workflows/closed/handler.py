"""Closed entries as the queue sees them."""

import logging
from collections.abc import Mapping

from django.db import DatabaseError

from leaderboard.closed import recording
from leaderboard.closed.models import ClosedEntry
from leaderboard.queue.handlers import LeaseHandler
from leaderboard.queue.leases import DATABASE_AWAY, Lease, LeaseLostError
from leaderboard.workflows.closed.sending import Sender, SendingError

logger = logging.getLogger(__name__)


class ClosedLease(Lease[ClosedEntry]):
    """Every answer is kept, so giving way to a submitter costs nothing."""

    turn_seconds = 5  # long enough for an idle worker to have taken the run instead

    @property
    def may_be_interrupted(self) -> bool:
        return True

    def give_way(self) -> None:
        self.give_back()


class ClosedHandler(LeaseHandler[ClosedLease]):
    """Sends texts under a lease. Measuring other entries on them needs none, since it does no harm to do it twice."""

    model = ClosedEntry

    def do_next(self) -> bool:
        return any(map(_measure_runs, recording.entries_to_update())) or super().do_next()

    def claim(self) -> ClosedLease | None:
        return ClosedLease.take_first(ClosedEntry.waiting().order_by("pk"), self.worker.name)

    def handle(self, lease: ClosedLease) -> None:
        try:
            findings, replicates = recording.findings_of(lease.work, Sender(lease, self.watch).send())
        except (LeaseLostError, *DATABASE_AWAY):
            raise
        except SendingError as error:
            logger.warning("%s stopped: %s", lease.work, error)
            lease.finish(problem=str(error), staff_log=error.staff_log)
        except Exception:
            logger.exception("%s failed", lease.work)
            lease.finish(problem="The platform failed. The worker's log says why.")
        else:
            lease.finish(findings=findings, replicates=replicates, share_done=1)

    @classmethod
    def has_work(cls) -> bool:
        return super().has_work() or recording.entries_to_update().exists()

    @classmethod
    def given_up(cls, work: ClosedEntry) -> Mapping[str, object]:
        return {"done": True, "problem": "Its worker kept stopping."}


def _measure_runs(entry: ClosedEntry) -> bool:
    """Return whether it could be done. A release that cannot be read is left for later, and holds nothing up."""
    try:
        recording.measure_runs(entry)
    except DatabaseError:
        raise
    except Exception:
        logger.exception("Entries could not be measured on the texts of %s", entry)
        return False
    return True
