"""Submitting a detector that is already there: it gets its earlier result, and costs no quota."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from django.db.models import Q

from evaluator.errors import Reason
from leaderboard.accounts.models import User
from leaderboard.releases.models import Release
from leaderboard.submissions.models import UNFINISHED, Run, State, Submission, Visibility, belongs_to
from leaderboard.workflows import carrying, managing
from leaderboard.workflows.quotas import check_team_quota

# What submitting an identical detector again can change, apart from who sees it.
DESCRIBING = (
    "name",
    "team",
    "description",
    "training_data",
    "trained_on",
    "not_trained_on",
    "languages",
    "family",
    "licence",
    "allows_private_tests",
)
SAME = "The same detector has been submitted before, so this is its result. It cost no quota."


class Entered(NamedTuple):
    """`note` tells the submitter what happened if no new submission was made, and is otherwise empty."""

    run: Run
    note: str = ""


def enter_identical(new: Submission, release: Release, owner: User, given: Collection[str]) -> Entered | None:
    """Return the run of an identical detector that the user can see, updated as they asked, or None if there is none.

    Someone else's private entry does not count, or submitting would reveal that it exists. Nor does anyone else's
    in a shared task, where each entrant needs an entry of its own.
    """
    stands = release.runs.filter(state__in=[State.RANKED, State.HELD, *UNFINISHED]).values("submission")
    failed_here = release.runs.settled().filter(state=State.FAILED).exclude(reason=Reason.NOT_CONFIRMED.name)
    live = carrying.task_entries(release) if release.is_task else carrying.live_entries()
    awaits_a_run = live.exclude(pk__in=failed_here.values("submission"))
    same = Submission.objects.filter(belongs_to(owner), Q(pk__in=stands) | Q(pk__in=awaits_a_run))
    same = same.filter(fingerprint=new.fingerprint).exclude(visibility=Visibility.WITHDRAWN)
    if existing := same.filter(team=new.team).first() or same.first():
        # A team's entry is changed only by naming that team, though it can always be made private.
        is_addressed = existing.team in (None, new.team)
        changes = {name: getattr(new, name) for name in DESCRIBING if name in given and is_addressed}
        if not _can_stand_for(existing, changes):
            return None
        if is_addressed and existing.team != new.team:
            check_team_quota(owner, new.team, release)
        notes = [SAME, *_update(existing, changes)]
        if not is_addressed:
            notes.append(f"It is an entry of {existing.team}, and keeps its name and its team.")
        notes += _set_privacy(existing, new.visibility, may_publish=is_addressed and existing.owner_id == owner.pk)
        if existing.hidden_because:
            notes.append("Staff have taken it off the board.")
        if not stands.filter(submission=existing).exists():
            carrying.run_again(existing, release)
        return Entered(release.runs.filter(submission=existing).latest("pk"), " ".join(notes))
    if release.is_task:
        return None
    if public := release.runs.listed().filter(submission__fingerprint=new.fingerprint).first():
        return Entered(public, f"{SAME} That entry is public and stays as it is, so none was made in your name.")
    return None


def _can_stand_for(existing: Submission, changes: Mapping[str, Any]) -> bool:
    """Return whether the changes can be made to an existing submission.

    Going back to an earlier version, or moving one out of a line of versions or into one, takes a new attempt.
    """
    moved = Submission(
        owner=existing.owner, name=changes.get("name", existing.name), team=changes.get("team", existing.team)
    )
    others = (existing.versions() | moved.versions()).exclude(pk=existing.pk).filter(runs__attempted=True)
    is_moved = (moved.name.casefold(), moved.team) != (existing.name.casefold(), existing.team)
    return not (others if is_moved else others.filter(pk__gt=existing.pk)).exists()


def _update(existing: Submission, changes: Mapping[str, Any]) -> list[str]:
    if all(value == getattr(existing, name) for name, value in changes.items()):
        return []
    Submission.objects.filter(pk=existing.pk).update(**changes)
    return ["It now has the details that you gave."]


def _set_privacy(existing: Submission, visibility: str, *, may_publish: bool) -> list[str]:
    if visibility == existing.visibility:
        return []
    if visibility == Visibility.PUBLIC and not may_publish:
        return ["It is still private, and can be published from its page."]
    managing.set_visibility(existing, visibility)
    return [f"It is now {Visibility(visibility).label.lower()}."]
