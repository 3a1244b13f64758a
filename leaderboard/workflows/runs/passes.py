"""Where a host keeps the passes that a release's baselines share, and for how long.

They are beside its copy of the release, which no sandbox can see, and they serve no user's detector or text.
"""

import shutil
from pathlib import Path

from evaluator.scoring.passes import pass_folder
from leaderboard.home import home
from leaderboard.submissions.models import UNFINISHED, Run

FOLDER = "passes"


def folder_of(run: Run) -> Path | None:
    """Return the folder of a baseline's pass, if it can share one."""
    submission = run.submission
    return pass_folder(submission.spec, home("cache") / run.release.digest / FOLDER) if submission.builtin else None


def remove_unneeded() -> None:
    """Remove the passes of every release on which no baseline has yet to finish."""
    folders = list(home("cache").glob(f"*/{FOLDER}"))
    unfinished = Run.objects.filter(submission__owner=None, state__in=UNFINISHED)
    for folder in folders:
        if not unfinished.filter(release__digest=folder.parent.name).exists():
            shutil.rmtree(folder, ignore_errors=True)
