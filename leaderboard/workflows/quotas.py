"""How many submissions a user or a team may make."""

from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from evaluator.integrity.quota import MIN_PER_WEEK, submissions_per_week
from leaderboard.accounts.models import Team, User
from leaderboard.accounts.rates import TooOftenError
from leaderboard.releases.models import Release
from leaderboard.submissions.models import PLATFORM_REASONS, UNFINISHED, Run, Submission
from leaderboard.workflows.carrying import live_entries, task_entries

DAY, WEEK = timedelta(days=1), timedelta(days=7)


class Quota(NamedTuple):
    """`counted` are the submissions that use it up, latest first. One without a `period` is never renewed."""

    limit: int
    period: timedelta | None
    description: str
    counted: QuerySet[Submission]

    @property
    def left(self) -> int:
        return max(0, self.limit - self.counted.count())


def quotas_of(release: Release | None = None, **whose: User | Team) -> list[Quota]:
    """The daily quota protects the workers, and the longer one the hidden text. Private submissions count in both.

    Each shared task counts its own submissions. All other releases count theirs together.
    """
    task = release if release and release.is_task else None
    now, runs = timezone.now(), Run.objects.filter(**{f"submission__{name}": value for name, value in whose.items()})
    runs = runs.filter(release=task) if task else runs.filter(release__is_task=False)
    # One that the platform failed is run again, so it keeps its place in the week unless it is withdrawn.
    to_be_retried = Q(reason__in=PLATFORM_REASONS, submission__in=task_entries(task) if task else live_entries())
    met = runs.filter(Q(attempted=True) | Q(state__in=UNFINISHED) | to_be_retried)

    def recent(chosen: QuerySet[Run], period: timedelta | None) -> QuerySet[Submission]:
        submissions = Submission.objects.filter(pk__in=chosen.values("submission"))
        return submissions.filter(created_at__gt=now - period) if period else submissions

    daily = Quota(daily_limit(task), DAY, "submissions in 24 hours", recent(runs.settled(), DAY))
    if task and task.total_quota is not None:
        return [daily, Quota(task.total_quota, None, f"submissions scored on hidden text in {task}", recent(met, None))]
    return [daily, Quota(weekly_limit(task), WEEK, "submissions scored on hidden text in 7 days", recent(met, WEEK))]


def daily_limit(task: Release | None = None) -> int:
    return task.daily_quota if task and task.daily_quota is not None else settings.SUBMISSIONS_PER_DAY


def weekly_limit(task: Release | None = None) -> int:
    if settings.SUBMISSIONS_PER_WEEK is not None:
        return settings.SUBMISSIONS_PER_WEEK
    return submissions_per_week(release.manifest) if (release := task or Release.current()) else MIN_PER_WEEK


def check_quota(user: User, team: Team | None = None, release: Release | None = None) -> None:
    if not user.is_staff:
        _check("You have", quotas_of(release, owner=user))
    check_team_quota(user, team, release)


def check_team_quota(user: User, team: Team | None, release: Release | None = None) -> None:
    if team and not user.is_staff:
        _check(f"{team} has", quotas_of(release, team=team))


def check_room_for(moved: QuerySet[Submission], user: User, team: Team) -> None:
    """Refuse, inside the transaction that moves submissions to a team, if they take it past a quota."""
    for quota in [] if user.is_staff else quotas_of(team=team):
        if quota.counted.count() > quota.limit and quota.counted.filter(pk__in=moved).exists():
            raise TooOftenError(f"That would take {team} past the limit of {quota.limit} {quota.description}.")


def _check(who: str, quotas: list[Quota]) -> None:
    for quota in (quota for quota in reversed(quotas) if not quota.left):
        when = ""
        if quota.limit and quota.period:
            oldest = quota.counted[quota.limit - 1]
            when = f" The next is free at {oldest.created_at + quota.period:%Y-%m-%d %H:%M} UTC."
        raise TooOftenError(f"{who} reached the limit of {quota.limit} {quota.description}.{when}")
