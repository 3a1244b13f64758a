"""Which release a submission goes to, and whether its submitter may enter there now."""

from django.conf import settings
from django.db.models import Q

from evaluator.errors import InputError
from leaderboard.accounts.models import Team, User
from leaderboard.releases.models import Release
from leaderboard.submissions.models import PLATFORM_REASONS, UNFINISHED


def open_releases() -> list[Release]:
    """Return the releases that take submissions now: the current one, and then the open shared tasks."""
    current = Release.current()
    tasks = [task for task in Release.unfinished_tasks() if task.phase == "open"]
    return [current, *tasks] if current else tasks


def release_to_enter(name: str = "") -> Release:
    """Return the release of this name or, given none, the current one. Refuse one that takes no submissions now."""
    release = Release.public().filter(name=name.replace("\0", "")).first() if name else Release.current()
    if release is not None:
        check_open(release)
        return release
    problem = f"There is no release called {name!r:.60}." if name else "No release is current"
    if names := ", ".join(each.name for each in open_releases()):
        raise InputError(f"{problem.removesuffix('.')}. Name one of those that are open: {names}.")
    raise InputError(problem if name else f"{problem}, so there is nothing to score against.")


def check_open(release: Release) -> None:
    if release.is_current or release.phase == "open":
        return
    if release.phase == "upcoming":
        raise InputError(f"{release} opens at {release.opens_at:%Y-%m-%d %H:%M} UTC.")
    if release.is_task:
        raise InputError(f"{release} closed at {release.closes_at:%Y-%m-%d %H:%M} UTC.")
    raise InputError(f"{release} is not the current release, and takes no submissions.")


def check_admission(user: User, release: Release, team: Team | None = None) -> None:
    """Refuse unless the user may enter this release now, for this team or alone. The quota is checked apart."""
    check_open(release)
    if must_accept_rules(user, release):
        raise InputError(ask_to_accept(release))
    if release.is_task and not user.is_staff:
        _check_one_entrant(user, release, team)


def must_accept_rules(user: User, release: Release) -> bool:
    """Say whether the release has rules that the user has not accepted in their present words."""
    return bool(release.rules) and not release.acceptances.filter(user=user, rules=release.rules).exists()


def ask_to_accept(release: Release) -> str:
    return f"Read and accept the rules of {release} first. They are at {settings.SITE_URL}{release.get_absolute_url()}"


def accept_rules(user: User, release: Release) -> None:
    if must_accept_rules(user, release):
        release.acceptances.create(user=user, rules=release.rules)


def _check_one_entrant(user: User, task: Release, team: Team | None) -> None:
    """Keep a person to one team, or to entering alone. Otherwise each new team would bring another final entry."""
    entered = task.runs.filter(Q(attempted=True) | Q(state__in=UNFINISHED) | Q(reason__in=PLATFORM_REASONS))
    theirs = entered.filter(submission__owner=user)
    if not theirs.exists():
        theirs = entered.filter(submission__team__in=user.teams.all())
    teams = set(theirs.values_list("submission__team__name", flat=True))
    if teams and (team.name if team else None) not in teams:
        known = next(iter(teams))
        how = f"with the team {known}, so submit for that team" if known else "alone, so submit without a team"
        raise InputError(f"Each person takes part in a shared task once. You are in {task} {how}.")
