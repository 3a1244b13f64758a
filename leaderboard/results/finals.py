"""Which run stands for each entrant of a shared task. An entrant is a team, or a user who enters alone."""

from collections.abc import Collection

from django.db.models import F, Max

from leaderboard.releases.models import Release
from leaderboard.submissions.models import UNFINISHED, Run, State, Visibility

# A run in one of these has a result, or may yet get one.
CONTENDING = (*UNFINISHED, State.HELD, State.RANKED)


def final_runs(task: Release, states: Collection[str] = CONTENDING) -> set[int]:
    """Return each entrant's final run: of its public ones in these states, the last one picked, or else the latest.

    No figure plays a part, so the answer gives nothing away while the task is blind.
    """
    candidates = task.runs.filter(state__in=states, submission__visibility=Visibility.PUBLIC)
    candidates = candidates.exclude(submission__owner=None)
    # A pick outlives a run that the platform failed and started again.
    picked = candidates.annotate(picked=Max("submission__runs__picked_at"))
    best_last = picked.order_by(F("picked").asc(nulls_first=True), "submission_id")
    finals = {}
    for run, team, owner in best_last.values_list("pk", "submission__team", "submission__owner"):
        finals[team, None if team else owner] = run
    return set(finals.values())


def is_final(run: Run) -> bool:
    """Say whether a run is its entrant's final entry, as things stand."""
    if run.release.retired_at:
        return bool(run.release.is_task and run.frozen_row and run.frozen_row["is_latest"])
    return run.release.is_task and run.pk in final_runs(run.release)
