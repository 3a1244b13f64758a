"""Where a host keeps the passes that a release's baselines share, and for how long.

They are beside its copy of the release, which no sandbox can see, and they serve no user's detector or text.
"""

import shutil
from datetime import timedelta
from pathlib import Path

from django.db.models import Q
from django.utils import timezone

from evaluator.scoring.passes import pass_folder
from leaderboard.home import home
from leaderboard.submissions.models import UNFINISHED, Run

FOLDER = "passes"
# Staff often enter one baseline, look at it, and then enter its relatives.
KEPT = timedelta(days=1)


def folder_of(run: Run) -> Path | None:
    """Return the folder of a baseline's pass, if it can share one."""
    submission = run.submission
    return pass_folder(submission.spec, home("cache") / run.release.digest / FOLDER) if submission.builtin else None


def remove_unneeded() -> None:
    """Remove the passes of every release on which no baseline is unfinished, or has lately finished."""
    is_recent = Q(state__in=UNFINISHED) | Q(finished_at__gt=timezone.now() - KEPT)
    recent = Run.objects.filter(is_recent, submission__owner=None)
    for folder in list(home("cache").glob(f"*/{FOLDER}")):
        if not recent.filter(release__digest=folder.parent.name).exists():
            shutil.rmtree(folder, ignore_errors=True)
