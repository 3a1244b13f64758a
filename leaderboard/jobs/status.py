"""Where an unfinished run stands, for the person waiting on it."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, F, Min, Q, Sum

from leaderboard.jobs.models import SCORING_STAGES, Job
from leaderboard.jobs.routing import suitable_workers
from leaderboard.queue.models import Worker
from leaderboard.submissions.models import WORKING, Needs, Run


class Status(NamedTuple):
    """`position` and `waiting_for` are set while no worker holds the run. Position 1 is next."""

    position: int | None
    waiting_for: str
    percent: int
    seconds_left: float | None

    @property
    def time_left(self) -> str:
        if self.seconds_left is None:
            return ""
        if self.seconds_left < 90:
            return f"{max(5, round(self.seconds_left / 5) * 5)} seconds"
        return (
            f"{self.seconds_left / 60:.0f} minutes"
            if self.seconds_left < 5400
            else f"{self.seconds_left / 3600:.1f} hours"
        )


def status_of(run: Run) -> Status:
    shards = Q(stage__in=SCORING_STAGES)
    totals = run.jobs.aggregate(
        texts=Sum(F("share_done") * (F("stop") - F("start")), filter=shards, default=0.0),
        seconds=Sum("seconds", filter=shards & Q(share_done__gt=0), default=0.0),
        whole=Sum(F("stop") - F("start"), filter=shards, default=0),
        workers=Count("token"),
    )
    share = totals["texts"] / (totals["whole"] or 1)
    if totals["workers"]:
        left = totals["seconds"] * (1 - share) / share / totals["workers"] if share else None
        return Status(None, "", int(100 * share), left)
    return Status(_runs_ahead(run) + 1, _waiting_for(run), int(100 * share), None)


def _runs_ahead(run: Run) -> int:
    """Users take turns, so each other user gets about as many runs in first as this one's owner does."""
    waiting = Run.objects.filter(state__in=WORKING).exclude(pk__in=Job.leased().values("run"))
    if run.repeat:
        return waiting.filter(Q(repeat=False) | Q(pk__lt=run.pk)).count()
    owner = run.submission.owner
    own = waiting.filter(repeat=False, submission__owner=owner, pk__lt=run.pk).count()
    others = waiting.filter(repeat=False).exclude(submission__owner=owner).order_by()
    queues = others.values_list("submission__owner", "submission__owner__served_at").annotate(Count("pk"), Min("pk"))

    def turn(served_at: datetime | None, first: int) -> tuple[float, int]:
        return served_at.timestamp() if served_at else 0, first

    mine = turn(owner.served_at if owner else None, run.pk)
    return own + sum(min(count, own + (turn(served_at, first) < mine)) for _, served_at, count, first in queues)


def _waiting_for(run: Run) -> str:
    if not Worker.alive().exists():
        return "No suitable worker: none is running."
    if not suitable_workers(run, on_any_hardware=True).exists():
        wanted = {"a GPU": run.submission.needs == Needs.GPU, "a working sandbox": run.submission.needs_sandbox}
        return f"No suitable worker: this detector needs one with {' and '.join(w for w in wanted if wanted[w])}."
    if not (suitable := suitable_workers(run)).exists():
        return "No suitable worker: none has the hardware that it began on. It will start again on another."
    if not suitable.filter(paused="").exists():
        return "No suitable worker: they are paused, for want of disk space or of a working GPU."
    if run.failure:
        return f"{run.failure.title}. It will be tried again."
    return "Waiting for a worker to be free."
