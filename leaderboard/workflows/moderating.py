"""What staff can do to an entry. Each action is recorded in the admin's history of its submission."""

from typing import Any, NamedTuple

from django.contrib.admin.models import CHANGE, LogEntry
from django.db import transaction

from evaluator.errors import InputError
from leaderboard.submissions.models import Run, Submission
from leaderboard.workflows import carrying


class Action(NamedTuple):
    """It writes its reason to `fields`, or empties them if it takes none. They are the run's with `on_run`."""

    record: str
    fields: tuple[str, ...]
    takes_reason: bool = False
    on_run: bool = False


ACTIONS = {
    "flag": Action("Flagged", ("flag",), takes_reason=True),
    "unflag": Action("Removed the flag", ("flag",)),
    "hide": Action("Hidden", ("hidden_because",), takes_reason=True),
    "unhide": Action("Shown again", ("hidden_because",)),
    "clear": Action("Cleared", ("flag", "hidden_because")),
    "overrule": Action("Overruled the tests of integrity", ("overruled_because",), takes_reason=True, on_run=True),
    "uphold": Action("Upheld the tests of integrity", ("overruled_because",), on_run=True),
}


def moderate(run: Run, user: Any, name: str, reason: str) -> None:
    if (action := ACTIONS.get(name)) is None:
        raise InputError(f"Choose one of: {', '.join(ACTIONS)}.")
    if action.takes_reason and not reason:
        raise InputError("Give a reason. The submitter will see it.")
    if action.on_run and run.release.retired_at:
        raise InputError(f"{run.release} is retired, so its ranks are frozen.")
    submission = Submission.objects.filter(pk=run.submission_id)
    changed: Any = Run.objects.filter(pk=run.pk) if action.on_run else submission
    record = f"{action.record} on {run.release}" if action.on_run else action.record
    with transaction.atomic():
        LogEntry.objects.log_actions(user.pk, submission, CHANGE, f"{record}. {reason}".strip())
        changed.update(**dict.fromkeys(action.fields, reason if action.takes_reason else ""))
    carrying.restore_entries()
