"""Leaving a team, and what becomes of its entries when it ends."""

import itertools
from collections import defaultdict

from django.db import transaction

from evaluator.errors import InputError
from leaderboard.accounts.models import Team, User, new_invitation
from leaderboard.releases.models import Release
from leaderboard.submissions.models import Run, Submission
from leaderboard.workflows import erasing, managing


def check_can_be_dissolved(team: Team) -> None:
    """Refuse a last member's wish to end a team that is taking part in a shared task."""
    if task := Release.unfinished_tasks().filter(runs__submission__team=team).first():
        raise InputError(
            f"{team} has entered the shared task {task}. Its last member can leave once that has finished."
        )


def remove_member(team: Team, member: User) -> None:
    """Take a member out of a team. Its last member's leaving dissolves it.

    The invitation is replaced, since the old one would let them back in.
    """
    with transaction.atomic():
        team = Team.objects.select_for_update().get(pk=team.pk)
        team.members.remove(member)
        if (next_founder := team.members.order_by("pk").first()) is None:
            _dissolve(team)
            return
        if team.founder_id == member.pk:
            team.founder = next_founder
        team.invitation = new_invitation()
        team.save()


def delete_team(team: Team) -> None:
    """Dissolve a team whoever is in it, and take its name off frozen boards too."""
    with transaction.atomic():
        team = Team.objects.select_for_update().get(pk=team.pk)
        for pk, row in Run.objects.filter(submission__team=team).values_list("pk", "frozen_row"):
            if row:
                Run.objects.filter(pk=pk).update(frozen_row=row | {"team": None})
        _dissolve(team)


def _dissolve(team: Team) -> None:
    """Hand each of a locked team's submissions back to its submitter, and delete the team, which frees its name."""
    # A team has one final entry in a shared task, and its members must not get one each.
    for submission in team.submissions.filter(runs__release__in=Release.unfinished_tasks()).distinct():
        managing.withdraw(submission)
    by_name = defaultdict[str, list[Submission]](list)
    for submission in team.submissions.order_by("pk"):
        by_name[submission.name.casefold()].append(submission)
    of_deleted_users = list(team.submissions.exclude(owner__deleted_at=None).values_list("pk", flat=True))
    for versions in by_name.values():
        _withdraw_replaced(versions)
        for owner in {version.owner_id for version in versions}:
            theirs = [version for version in versions if version.owner_id == owner]
            name = _unused_name(theirs[-1].name, owner)
            Submission.objects.filter(pk__in=[version.pk for version in theirs]).update(team=None, name=name)
    erasing.erase(Submission.objects.filter(pk__in=of_deleted_users))
    team.delete()


def _withdraw_replaced(versions: list[Submission]) -> None:
    """Withdraw the versions that another member's has replaced, which would otherwise return to the board."""
    versions = [version for version in versions if not version.runs.filter(release__is_task=True).exists()]
    standing = [version for version in versions if version.taken_down or version.runs.listed().exists()]
    for version in versions:
        if standing and version.pk < standing[-1].pk and version.owner_id != standing[-1].owner_id:
            managing.withdraw(version)


def _unused_name(name: str, owner: int | None) -> str:
    """Return the name, numbered if the owner has a detector of their own by it, so that neither replaces the other."""
    own = Submission.objects.filter(owner=owner, team=None).values_list("name", flat=True)
    taken = {each.casefold() for each in own}
    numbered = (f"{name:.190} ({number})" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each.casefold() not in taken)
