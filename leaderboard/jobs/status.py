"""Where an unfinished run stands, for the person waiting on it."""

from typing import NamedTuple

from django.db.models import Count, F, Q, Sum

from leaderboard.jobs.models import Job, Stage, Worker
from leaderboard.submissions.models import WORKING, Run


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
    shards = Q(stage=Stage.SHARD)
    totals = run.jobs.aggregate(
        texts=Sum(F("share_done") * (F("stop") - F("start")), filter=shards, default=0.0),
        seconds=Sum("seconds", filter=shards & Q(share_done__gt=0), default=0.0),
        workers=Count("token"),
    )
    share = totals["texts"] / run.release.hidden_texts
    if totals["workers"]:
        left = totals["seconds"] * (1 - share) / share / totals["workers"] if share else None
        return Status(None, "", int(100 * share), left)
    return Status(_runs_ahead(run) + 1, _waiting_for(run), int(100 * share), None)


def _runs_ahead(run: Run) -> int:
    earlier = Q(repeat=False) | Q(pk__lt=run.pk) if run.repeat else Q(repeat=False, pk__lt=run.pk)
    return Run.objects.filter(earlier, state__in=WORKING).exclude(pk__in=Job.leased().values("run")).count()


def _waiting_for(run: Run) -> str:
    if not Worker.alive().exists():
        return "No suitable worker: none is running."
    if not Worker.suitable_for(run).exists():
        return "No suitable worker: this detector needs one with a working sandbox."
    if run.failure:
        return f"{run.failure.title}. It will be tried again."
    return "Waiting for a worker to be free."
