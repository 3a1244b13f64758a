"""Which row of a board a submission would take the place of."""

from django.db.models import QuerySet

from leaderboard.releases.models import Release
from leaderboard.submissions.models import Submission


def displaced_by(submission: Submission, release: Release) -> set[int]:
    """Return the ids of the submissions that cannot stand on a board beside this one.

    They are its other versions or, in a shared task, all that its entrant has sent.
    """
    others: QuerySet[Submission]
    if release.is_task and submission.owner_id:
        others = Submission.objects.filter(team=submission.team_id)
        if not submission.team_id:
            others = others.filter(owner=submission.owner_id)
    else:
        others = submission.versions()
    return set(others.values_list("pk", flat=True)) - {submission.pk}
