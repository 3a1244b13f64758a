"""What a worker does to results when no run is waiting."""

import logging
from collections.abc import Callable

from django.db import DatabaseError

from evaluator.metrics.names import OVERALL
from leaderboard.jobs import runs
from leaderboard.releases import history
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.releases.models import Edition, Release
from leaderboard.results import ranking
from leaderboard.results.models import Result
from leaderboard.results.recording import results_of
from leaderboard.submissions import upstream
from leaderboard.submissions.models import Run, Runs, State

logger = logging.getLogger(__name__)


def is_due() -> bool:
    waiting = (_without_findings(), Release.objects.filter(crossings__isnull=True), upstream.due())
    return Edition.unprepared() is not None or any(each.exists() for each in waiting)


def do_some(interrupted: Callable[[], bool]) -> bool:
    """Returns whether there was anything to do."""
    if any(map(_compare, Release.objects.filter(crossings__isnull=True))):
        return True
    if run := _without_findings().first():
        _complete(run)
    elif edition := Edition.unprepared():
        _prepare_boards(edition, interrupted)
    elif submission := upstream.due().first():
        upstream.check(submission)
    else:
        return False
    return True


def _without_findings() -> Runs:
    return Run.objects.filter(state=State.RANKED, findings__isnull=True)


def _complete(run: Run) -> None:
    """A run that has only the five metrics gets the rest from its stored scores. Its figures stay as they are."""
    try:
        results, findings = results_of(run)
    except DatabaseError:
        raise
    except Exception:
        logger.exception("The results of %s could not be completed", run)
        results, findings = [], {}
    with runs.locked(run.pk) as run:
        fields = ["details", "curves", "placements"]
        Result.objects.bulk_create(results, update_conflicts=True, update_fields=fields, unique_fields=["run", "slice"])
        run.findings = findings
        Edition.renew()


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


def _prepare_boards(edition: str, interrupted: Callable[[], bool]) -> None:
    """Work out the current release's rank ranges, so that no reader has to wait for them."""
    if release := Release.current():
        for key in sorted(catalogue_of(release), key=lambda key: (key != OVERALL, "/" in key)):
            ranking.board(release, key)
            if interrupted():
                return
    Edition.objects.update(prepared=edition)
