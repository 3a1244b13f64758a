"""Every change of a run's state. Each one holds the run's row lock, which also orders changes to its jobs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from evaluator.errors import Reason
from leaderboard.jobs.models import SCORING_STAGES, Job, Stage
from leaderboard.jobs.waking import wake
from leaderboard.leasing import MOST_SETBACKS, NO_LEASE
from leaderboard.releases.models import Edition, Release
from leaderboard.submissions.models import Run, State, Submission

logger = logging.getLogger(__name__)

# How long a run may go without finishing a job, and how long it waits for its submitter.
PATIENCE = timedelta(days=2)
CONFIRM_WITHIN = timedelta(days=7)
MOST_DEATHS = 3
# Pauses grow to a length at which work still resumes within a minute, and an outage is sat out for about two hours.
FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=5), timedelta(seconds=45)
OUTAGES = (Reason.HUB_UNREACHABLE, Reason.INDEX_UNREACHABLE, Reason.DISK_FULL)
MOST_OUTAGES = 150


@contextmanager
def locked(run_id: int) -> Iterator[Run]:
    """The run as it stands now. It is saved when the block ends."""
    with transaction.atomic():
        run = Run.objects.select_for_update().get(pk=run_id)
        yield run
        run.save()


def queue(submission: Submission, release: Release, *, repeat: bool = False) -> Run:
    with transaction.atomic():
        run = Run.objects.create(
            submission=submission, release=release, repeat=repeat, deadline=timezone.now() + PATIENCE
        )
        Job.objects.create(run=run, stage=Stage.TRAIN if submission.pinned().trains else Stage.CHECK)
        Edition.renew()
        transaction.on_commit(wake, robust=True)
    return run


def confirm(run: Run) -> None:
    with locked(run.pk) as run:
        if run.state == State.CONFIRM:
            _start_scoring(run)
            transaction.on_commit(wake, robust=True)


def cancel(run: Run) -> None:
    with locked(run.pk) as run:
        if run.is_unfinished:
            end(run, State.CANCELLED)


def advance(run: Run, finished: Stage) -> None:
    """Move a locked run on, now that one of its jobs is done."""
    run.deadline, run.reason, run.detail = timezone.now() + PATIENCE, "", ""
    if finished == Stage.RANK:
        end(run, State.RANKED)
    elif finished == Stage.TRAIN:
        Job.objects.create(run=run, stage=Stage.CHECK)
        run.state = State.CHECKING
    elif finished in SCORING_STAGES:
        if not run.jobs.filter(done=False).exists():
            Job.objects.create(run=run, stage=Stage.VERIFY if run.is_tested else Stage.RANK)
    elif finished == Stage.VERIFY:
        Job.objects.create(run=run, stage=Stage.RANK)
    # The polarity of an entry that has met hidden text before is settled, however it does on the new texts.
    elif (run.public_check or {})["inverted"] and not run.submission.runs.filter(attempted=True).exists():
        run.state, run.deadline = State.CONFIRM, timezone.now() + CONFIRM_WITHIN
        _announce(run)
    else:
        _start_scoring(run)


def set_back(run: Run, job: Job, reason: Reason) -> None:
    """Try a locked run's job again if the fault may pass, and otherwise fail the run."""
    count, most = ("setbacks", MOST_SETBACKS) if reason.platform else ("deaths", MOST_DEATHS)
    if reason in OUTAGES:
        count, most = "outages", MOST_OUTAGES
    if not (reason.platform or reason is Reason.CRASHED) or (attempts := getattr(job, count) + 1) >= most:
        end(run, State.FAILED, reason)
        return
    # A lost worker has been waited for already, and a crash does not pass with time.
    pause = min(FIRST_RETRY * 3 ** min(attempts - 1, 3), LONGEST_RETRY)
    delay = timedelta(0) if reason in (Reason.WORKER_LOST, Reason.CRASHED) else pause
    Job.objects.filter(pk=job.pk).update(**NO_LEASE, **{count: attempts}, share_done=0, not_before=Now() + delay)
    run.reason = reason.name
    logger.info("%s will be tried again: %s", run, reason.title, extra={"run": run.pk, "reason": reason.name})


def start_over(run: Run) -> None:
    """Check a locked run again on whatever hardware there is. Scores of two precisions are never mixed."""
    run.jobs.exclude(stage=Stage.TRAIN).delete()
    Job.objects.create(run=run, stage=Stage.CHECK)
    run.state, run.hardware, run.deadline = State.QUEUED, "", timezone.now() + PATIENCE
    logger.info("%s starts over on other hardware", run)


def end(run: Run, state: State, reason: Reason | None = None) -> None:
    """Deleting the open jobs is what stops their workers, and leaves them nothing to write to."""
    run.jobs.filter(done=False).delete()
    run.state, run.reason = state, reason.name if reason else ""
    run.deadline, run.finished_at = None, timezone.now()
    _announce(run)
    logger.info(
        "%s %s%s",
        run,
        state,
        f": {reason.title}" if reason else "",
        extra={"run": run.pk, "state": state, "reason": run.reason},
    )


def _start_scoring(run: Run) -> None:
    totals = {Stage.DEV: (run.public_check or {}).get("dev_texts", 0), Stage.SHARD: run.release.hidden_texts}
    if run.is_tested:
        totals[Stage.SHARD] += run.release.reserve_texts
    Job.objects.bulk_create(
        Job(run=run, stage=stage, start=start, stop=min(start + settings.SHARD_TEXTS, total))
        for stage, total in totals.items()
        for start in range(0, total, settings.SHARD_TEXTS)
    )
    run.state, run.deadline, run.attempted = State.SCORING, timezone.now() + PATIENCE, True
    Edition.renew()


def _announce(run: Run) -> None:
    """Have pages rendered afresh, and the owner told, unless they ended the run or never asked for it."""
    Edition.renew()
    if run.submission.owner_id and not run.repeat and run.state != State.CANCELLED:
        run.mail_due = timezone.now()
