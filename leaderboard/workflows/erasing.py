"""Erasing the submissions of a deleted user.

An empty record of each stays. Frozen boards keep their rows by it, and it still counts among the attempts behind any
entry that the user left to a team, or deleting an account would be a way to hide them.
"""

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q, QuerySet

from evaluator.packages.spec import Spec
from evaluator.scoring.provenance import Provenance
from leaderboard.closed.models import SampleResult
from leaderboard.private_tests.models import Kind, Step
from leaderboard.queue.models import NO_LEASE
from leaderboard.submissions.models import Run, State, Submission, Visibility
from leaderboard.workflows.runs import lifecycle
from leaderboard.workflows.runs.transitions import Event

ERASED_NAME = "Deleted entry"
# What staff wrote may name the user. That they wrote something still shows on a frozen board.
ERASED_REASON = "The reason was removed with its owner's account."


def erase(submissions: QuerySet[Submission]) -> None:
    """Stop, withdraw and empty these submissions. Call it in the transaction that leaves them to a deleted user."""
    for submission in submissions.order_by("pk"):
        for pk in submission.runs.order_by("pk").values_list("pk", flat=True):
            with lifecycle.locked(pk) as run:
                _erase_run(run)
        Submission.objects.filter(pk=submission.pk).update(
            name=ERASED_NAME,
            visibility=Visibility.WITHDRAWN,
            spec=Spec(submission.spec.kind),
            description="",
            training_data="",
            trained_on=[],
            not_trained_on=[],
            upload_sha256="",
            fingerprint="",
            upstream="",
            allows_private_tests=False,
            flag=submission.flag and ERASED_REASON,
            hidden_because=submission.hidden_because and ERASED_REASON,
        )
    transaction.on_commit(remove_uploads, robust=True)


def remove_uploads() -> None:
    """Delete the files of erased submissions. The reconciler calls it too, in case storage was down at the time."""
    erased = Submission.objects.filter(owner__deleted_at__isnull=False, team=None, name=ERASED_NAME)
    for pk, name in erased.exclude(upload="").values_list("pk", "upload"):
        default_storage.delete(name)
        Submission.objects.filter(pk=pk).update(upload="")


def _erase_run(run: Run) -> None:
    """Empty a locked run. Its figures and scores stay only if it has a row on a frozen board."""
    lifecycle.apply(run, Event.CANCELLED)
    _leave_private_tests(run)
    run.detail = run.log = run.staff_log = ""
    run.mail_due = None
    if run.frozen_row and run.release.retired_at:
        run.frozen_row |= {"name": ERASED_NAME, "owner": None, "team": None}
        run.provenance = run.provenance.replace(wheels=[])
        run.public_check = run.checked.replace(wheels=[])
        run.overruled_because = run.overruled_because and ERASED_REASON
        return
    run.results.all().delete()
    SampleResult.objects.filter(run=run).delete()
    run.jobs.all().delete()
    run.findings = run.public_check = run.frozen_row = None
    run.provenance, run.overruled_because = Provenance(), ""
    if run.state in (State.RANKED, State.HELD):
        run.state = State.CANCELLED


def _leave_private_tests(run: Run) -> None:
    """Take a run out of other users' private tests. A finished report keeps its scores, and others go on without it."""
    steps = Step.objects.filter(run=run)
    unreported = Step.objects.filter(kind=Kind.REPORT, done=False).values("test")
    unfinished = steps.filter(Q(done=False) | Q(test__in=unreported))
    unfinished.update(**NO_LEASE, done=True, finished_calls={}, failed="Its owner has deleted it.")
    steps.update(run=None)
