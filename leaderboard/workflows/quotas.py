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
from leaderboard.workflows.carrying import live_entries

DAY, WEEK = timedelta(days=1), timedelta(days=7)


class Quota(NamedTuple):
    """`counted` are the submissions that use it up, latest first."""

    limit: int
    period: timedelta
    description: str
    counted: QuerySet[Submission]

    @property
    def left(self) -> int:
        return max(0, self.limit - self.counted.count())


def quotas_of(**whose: User | Team) -> list[Quota]:
    """The daily quota protects the workers, and the weekly one the hidden text. Private submissions count in both."""
    now, runs = timezone.now(), Run.objects.filter(**{f"submission__{name}": value for name, value in whose.items()})
    # One that the platform failed is run again, so it keeps its place in the week unless it is withdrawn.
    to_be_retried = Q(reason__in=PLATFORM_REASONS, submission__in=live_entries())
    met = runs.filter(Q(attempted=True) | Q(state__in=UNFINISHED) | to_be_retried)

    def recent(chosen: QuerySet[Run], period: timedelta) -> QuerySet[Submission]:
        return Submission.objects.filter(pk__in=chosen.values("submission"), created_at__gt=now - period)

    return [
        Quota(settings.SUBMISSIONS_PER_DAY, DAY, "submissions in 24 hours", recent(runs.settled(), DAY)),
        Quota(weekly_limit(), WEEK, "submissions scored on hidden text in 7 days", recent(met, WEEK)),
    ]


def weekly_limit() -> int:
    if settings.SUBMISSIONS_PER_WEEK is not None:
        return settings.SUBMISSIONS_PER_WEEK
    return submissions_per_week(release.manifest) if (release := Release.current()) else MIN_PER_WEEK


def check_quota(user: User, team: Team | None = None) -> None:
    if not user.is_staff:
        _check("You have", quotas_of(owner=user))
    check_team_quota(user, team)


def check_team_quota(user: User, team: Team | None) -> None:
    if team and not user.is_staff:
        _check(f"{team} has", quotas_of(team=team))


def _check(who: str, quotas: list[Quota]) -> None:
    for quota in (quota for quota in reversed(quotas) if not quota.left):
        oldest = quota.counted[quota.limit - 1] if quota.limit else None
        when = f" The next is free at {oldest.created_at + quota.period:%Y-%m-%d %H:%M} UTC." if oldest else ""
        raise TooOftenError(f"{who} reached the limit of {quota.limit} {quota.description}.{when}")
