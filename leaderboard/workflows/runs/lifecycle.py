"""Applying the table of transitions. Each change holds the run's row lock, which also orders changes to its jobs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from evaluator.errors import Reason
from leaderboard.jobs.models import SCORING_STAGES, Job, Stage
from leaderboard.queue.retries import AFTER_LOST_WORKER, RetryPolicy, retry
from leaderboard.queue.waking import wake
from leaderboard.releases.models import Release
from leaderboard.submissions.models import Run, State, Submission
from leaderboard.workflows.runs.transitions import ANNOUNCED, PATIENCE, TRANSITIONS, Event

logger = logging.getLogger(__name__)

# Delays grow only to a length at which work still resumes within a minute.
AFTER_PLATFORM_FAULT = RetryPolicy(5, first_delay=timedelta(seconds=5), max_delay=timedelta(seconds=45))
AFTER_OUTAGE = RetryPolicy(150, first_delay=timedelta(seconds=5), max_delay=timedelta(seconds=45))  # about two hours
AFTER_CRASH = RetryPolicy(3)
# For each reason that may pass: its policy, and the job's field that counts it. Any other fails the run at once.
RETRIES = {
    **{reason: (AFTER_PLATFORM_FAULT, "retries") for reason in Reason if reason.platform},
    Reason.WORKER_LOST: (AFTER_LOST_WORKER, "retries"),
    Reason.HUB_UNREACHABLE: (AFTER_OUTAGE, "outages"),
    Reason.INDEX_UNREACHABLE: (AFTER_OUTAGE, "outages"),
    Reason.DISK_FULL: (AFTER_OUTAGE, "outages"),
    Reason.CRASHED: (AFTER_CRASH, "crashes"),
}


@contextmanager
def locked(run_id: int) -> Iterator[Run]:
    """Lock a run and yield it as it stands now. It is saved when the block ends."""
    with transaction.atomic():
        run = Run.objects.select_for_update().get(pk=run_id)
        yield run
        run.save()


def queue(submission: Submission, release: Release, *, repeat: bool = False) -> Run:
    """Make a run with its first job, and wake the workers."""
    with transaction.atomic():
        deadline = timezone.now() + PATIENCE
        run = Run.objects.create(submission=submission, release=release, repeat=repeat, deadline=deadline)
        Job.objects.create(run=run, stage=Stage.TRAIN if submission.spec.trains else Stage.CHECK)
        transaction.on_commit(wake, robust=True)
    return run


def apply(run: Run, event: Event, reason: Reason | None = None) -> bool:
    """Take a locked run through the event's transition. Return False, changing nothing, if its state has none."""
    transition = TRANSITIONS[event]
    if run.state not in transition.sources:
        return False
    now = timezone.now()
    run.state = transition.target
    run.deadline = now + transition.time_limit if transition.time_limit else None
    Job.objects.bulk_create(job for stage in transition.stages for job in _jobs(run, stage))
    if Stage.SHARD in transition.stages:
        run.attempted = True
    if run.state in ANNOUNCED and run.submission.owner_id and not run.repeat:
        run.mail_due = now
    if not run.is_unfinished:
        # Deleting the open jobs is what stops their workers, and leaves them nothing to write to.
        run.jobs.filter(done=False).delete()
        run.finished_at, run.reason = run.finished_at or now, reason.name if reason else ""
        outcome = f"{run.state}: {reason.title}" if reason else run.state
        logger.info("%s %s", run, outcome, extra={"run": run.pk, "state": run.state, "reason": run.reason})
    return True


def job_began(job: Job) -> None:
    """Note that a worker has taken a job. This takes no lock, so that claiming never waits."""
    transition = TRANSITIONS[Event.TRAINING_BEGAN if job.stage == Stage.TRAIN else Event.CHECK_BEGAN]
    Run.objects.filter(pk=job.run_id, state__in=transition.sources).update(state=transition.target)


def job_finished(run: Run, stage: Stage) -> None:
    """Move a locked run on, now that one of its jobs is done."""
    run.reason, run.detail = "", ""
    if not apply(run, event := _event_after(run, stage)):
        raise RuntimeError(f"{run} is {run.state}, which has no transition for {event.name}.")


def job_failed(run: Run, job: Job, reason: Reason) -> None:
    """Try a locked run's job again if the fault may pass, and otherwise fail the run."""
    if reason in RETRIES and retry(job, *RETRIES[reason]):
        run.reason = reason.name
        logger.info("%s will be tried again: %s", run, reason.title, extra={"run": run.pk, "reason": reason.name})
    else:
        apply(run, Event.FAILED, reason)


def confirm(run: Run) -> bool:
    """Let a run go on with its polarity as it is. Return whether it was waiting for that."""
    with locked(run.pk) as run:
        if was_waiting := apply(run, Event.CONFIRMED):
            transaction.on_commit(wake, robust=True)
    return was_waiting


def cancel(run: Run) -> bool:
    """Stop a run. Return whether it was unfinished."""
    with locked(run.pk) as run:
        return apply(run, Event.CANCELLED)


def start_over(run: Run) -> None:
    """Check a locked run again on whatever hardware there is. Scores of two precisions are never mixed."""
    if run.state == State.SCORING:
        run.jobs.exclude(stage=Stage.TRAIN).delete()
        run.hardware = ""
        apply(run, Event.HARDWARE_GONE)
        logger.info("%s starts over on other hardware", run)


def _event_after(run: Run, stage: Stage) -> Event:
    if stage == Stage.CHECK:
        # The polarity of an entry that has met hidden text before is settled, however it does on the new texts.
        needs_confirming = run.checked.inverted and not run.submission.runs.filter(attempted=True).exists()
        return Event.LOOKED_INVERTED if needs_confirming else Event.CHECK_PASSED
    if stage in SCORING_STAGES:
        if run.jobs.filter(done=False).exists():
            return Event.PARTLY_SCORED
        return Event.SUBMISSION_SCORED if run.is_tested else Event.BASELINE_SCORED
    if stage == Stage.RANK and run.release.awaits_reveal:
        return Event.HELD  # only ranked runs are ever shown, so this is what keeps a board blind
    return {Stage.TRAIN: Event.TRAINED, Stage.INTEGRITY: Event.TESTED, Stage.RANK: Event.RANKED}[stage]


def _jobs(run: Run, stage: Stage) -> list[Job]:
    """Make a stage's jobs: one for each shard of its texts, or just one if it scores none."""
    if stage not in SCORING_STAGES:
        return [Job(run=run, stage=stage)]
    if stage == Stage.DEV:
        total = run.checked.dev_texts
    else:
        total = run.release.hidden_texts + (run.release.reserve_texts if run.is_tested else 0)
    size = settings.SHARD_TEXTS
    return [Job(run=run, stage=stage, start=start, stop=min(start + size, total)) for start in range(0, total, size)]
