"""Telling a submitter which row a new version will replace, and keeping unnamed uploads from replacing any."""

from collections.abc import Iterable

from django.db.models import Q

from leaderboard.releases.models import Release
from leaderboard.results.ranking import board
from leaderboard.results.replacing import displaced_by
from leaderboard.results.roster import Entry
from leaderboard.submissions.models import UNFINISHED, Submission


def row_replaced_by(submission: Submission, release: Release) -> Entry | None:
    """Return the earlier version that leaves the board once this one is public and scored. It need not be saved yet.

    A shared task has final entries instead, which its pages explain.
    """
    if release.is_task or release.retired_at or not (others := displaced_by(submission, release)):
        return None
    earlier = {pk for pk in others if submission.pk is None or pk < submission.pk}
    return next((entry for entry in board(release) if entry.submission in earlier), None)


def replacement_warning(row: Entry) -> str:
    standing = f", which ranks {row.rank}," if row.rank else ""
    return f"It replaces version {row.version} of {row.name}{standing} on the board, even if it scores worse."


def is_name_in_use(wanted: Submission, *, ignoring: Iterable[Submission] = ()) -> bool:
    """Say whether its team, or its owner alone, has a detector of this name. One that only ever failed is none."""
    others = wanted.versions().exclude(pk__in=[each.pk for each in ignoring])
    return others.filter(Q(runs__attempted=True) | Q(runs__state__in=UNFINISHED)).exists()


def number_if_taken(new: Submission) -> None:
    """Make a default name, such as detector:score, into one that no other detector of its owner or team has."""
    stem, number = new.name[:190], 1
    while is_name_in_use(new):
        number += 1
        new.name = f"{stem} ({number})"
