"""What a worker does when no run is waiting: comparing releases, preparing boards, and asking the Hub for changes."""

import logging
from collections.abc import Callable

from django.db import DatabaseError
from django.db.models import QuerySet

from evaluator.metrics.names import OVERALL
from leaderboard.cache_version import CacheVersion
from leaderboard.jobs.models import Job
from leaderboard.jobs.routing import jobs_for
from leaderboard.queue.handlers import Handler
from leaderboard.releases import history
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.releases.models import Release
from leaderboard.results import ranking
from leaderboard.submissions import upstream

logger = logging.getLogger(__name__)


class UpkeepHandler(Handler):
    """Upkeep holds no lease: each piece of it is short, and does no harm if two workers do it."""

    def do_next(self) -> bool:
        if not self.has_work():
            return False
        self.worker.release_handlers()
        return do_some(lambda: self.worker.stopping.is_set() or self._has_waiting_job())

    @classmethod
    def has_work(cls) -> bool:
        return CacheVersion.unprepared() is not None or _uncompared().exists() or upstream.due().exists()

    def _has_waiting_job(self) -> bool:
        return Job.waiting().filter(jobs_for(self.worker.record)).exists()


def do_some(interrupted: Callable[[], bool]) -> bool:
    """Do the most pressing piece of upkeep, and return whether there was any."""
    if any(map(_compare, _uncompared())):
        return True
    if version := CacheVersion.unprepared():
        _prepare_boards(version, interrupted)
    elif submission := upstream.due().first():
        upstream.check(submission)
    else:
        return False
    return True


def _uncompared() -> QuerySet[Release]:
    return Release.objects.filter(crossings__isnull=True)


def _compare(release: Release) -> bool:
    """Returns whether it could be done. A release that cannot be read is left for later, and holds nothing up."""
    try:
        history.compare(release)
    except DatabaseError:
        raise
    except Exception:
        logger.exception("%s could not be compared with the published releases", release)
        return False
    return True


def _prepare_boards(cache_version: str, interrupted: Callable[[], bool]) -> None:
    """Work out the current release's rank ranges, so that no reader has to wait for them."""
    if release := Release.current():
        for key in sorted(catalogue_of(release), key=lambda key: (key != OVERALL, "/" in key)):
            ranking.board(release, key)
            if interrupted():
                return
    CacheVersion.mark_prepared(cache_version)
