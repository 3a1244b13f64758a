"""Renaming and describing a submission, and moving it to a team.

A detector's versions are known by their name and team, so all of them are renamed or moved together. One alone could
otherwise leave its attempts behind, or bring an earlier version back onto the board.
"""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from evaluator.errors import InputError
from leaderboard.accounts.models import Team, User
from leaderboard.releases.models import Release
from leaderboard.submissions.models import Submission, belongs_to
from leaderboard.workflows.quotas import check_room_for
from leaderboard.workflows.versioning import is_name_in_use


def editable(user: Any, pk: int) -> Submission:
    """Return a submission of the user's or their team's, or answer 404. Staff moderate others' and do not edit them."""
    return get_object_or_404(Submission.objects.filter(belongs_to(user)), pk=pk)


def edit(user: User, pk: int, *, name: str, description: str, team: Team | None) -> None:
    """Describe a submission, and give all its versions this name and, if one is given, this team."""
    with transaction.atomic():
        # The locks are those that submitting takes, so no new version and no use of the quota comes in between.
        User.objects.select_for_update(no_key=True).get(pk=user.pk)
        team_id = team.pk if team else editable(user, pk).team_id
        team = Team.objects.select_for_update(no_key=True).filter(pk=team_id or 0).first()
        submission = editable(user, pk)
        if submission.team not in (None, team):
            raise InputError(f"It belongs to {submission.team}, and a team's entries stay with it.")
        versions = submission.versions()
        if team != submission.team and (
            task := Release.unfinished_tasks().filter(runs__submission__in=versions).first()
        ):
            raise InputError(f"It is entered in the shared task {task}, and cannot move until that has finished.")
        if (name, team) != (submission.name, submission.team):
            _check_name_is_free(Submission(owner=submission.owner, team=team, name=name), versions)
            versions.update(name=name, team=team)
        if team and team != submission.team:
            check_room_for(versions, user, team)
        Submission.objects.filter(pk=pk).update(description=description)


def _check_name_is_free(wanted: Submission, versions: QuerySet[Submission]) -> None:
    """Refuse to merge two detectors, since one would replace the other."""
    if is_name_in_use(wanted, ignoring=versions):
        holder = f"{wanted.team} has" if wanted.team else "You have"
        raise InputError(f"{holder} another detector called {wanted.name}. Choose a different name.")
