"""Private tests as the queue sees them: whose turn it is, which worker is fit, and what a failure may say."""

import logging
import shutil
import traceback
from collections.abc import Mapping
from datetime import timedelta

from django.db.models import Case, F, Q, QuerySet, When
from django.db.models.functions import Now
from django.utils import timezone

from evaluator.errors import Failure, Reason
from leaderboard.accounts.models import User
from leaderboard.jobs.models import Job
from leaderboard.private_tests.models import Kind, PrivateTest, Step
from leaderboard.queue.handlers import LeaseHandler
from leaderboard.queue.leases import DATABASE_AWAY, LeaseLostError
from leaderboard.queue.models import Queue
from leaderboard.queue.retries import RetryPolicy, retry
from leaderboard.submissions.models import Needs, Run
from leaderboard.workflows.private_tests.steps import RefusedError, StepLease, Steps
from leaderboard.workflows.runs import leases
from leaderboard.workflows.runs.handler import NewRunHandler
from leaderboard.workflows.runs.transitions import PATIENCE

logger = logging.getLogger(__name__)

AFTER_PLATFORM_FAILURE = RetryPolicy(max_attempts=3, first_delay=timedelta(seconds=5), max_delay=timedelta(minutes=1))


class PrivateTestHandler(LeaseHandler[StepLease]):
    """Takes turns with new runs: whichever user was served longest ago goes next, and keeps the worker for a turn."""

    model = Step

    def claim(self) -> StepLease | None:
        in_turn = self.turn.subject if isinstance(self.turn.subject, User) and self.turn.has_time_left else None
        its_own_first = Case(When(test__owner=in_turn, then=0), default=1)
        steps = self._fitting_steps().order_by(its_own_first, F("test__owner__served_at").asc(nulls_first=True), "pk")
        step = steps.select_related("test__owner").first()
        if step is None or (step.test.owner != in_turn and self._is_a_runs_turn(step)):
            return None
        if lease := StepLease.take_first(steps, self.worker.name):
            _note_served(lease.work)
        return lease

    def handle(self, lease: StepLease) -> None:
        scratch, test = self.worker.folder, lease.work.test
        scratch.mkdir(parents=True)
        try:
            Steps(lease, scratch, self.worker.scorers, self.watch).do()
        except (LeaseLostError, *DATABASE_AWAY):
            raise
        except Exception as error:
            _fail(lease, error)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            _note_served(lease.work)
            if not PrivateTest.objects.filter(pk=test.pk).exists():  # it was deleted while this step wrote to it
                test.folder.remove()

    def wants_worker(self, busy_with: object) -> bool:
        steps = self._fitting_steps().filter(interruptions=0).exclude(test__in=Step.leased().values("test"))
        if isinstance(busy_with, User):
            steps = steps.exclude(test__owner=busy_with)
        return steps.exists()

    @classmethod
    def given_up(cls, work: Step) -> Mapping[str, object]:
        return {"done": True, "failed": f"{Reason.WORKER_LOST.title}.", "finished_calls": {}}

    @classmethod
    def enforce_deadlines(cls) -> None:
        overdue = Step.waiting().filter(not_before__lt=Now() - PATIENCE).exclude(kind=Kind.REPORT)
        overdue.update(done=True, failed="No suitable worker took it in time.", finished_calls={})

    def _fitting_steps(self) -> QuerySet[Step]:
        """Return the waiting steps that this worker is able to do."""
        unfit = Q(pk__in=[])
        if self.worker.record.sandbox_problem:
            unfit |= Q(submission__needs_sandbox=True)
        if self.worker.record.queue != Queue.GPU:
            unfit |= Q(submission__needs=Needs.GPU)
        return Step.waiting().filter(Q(run=None) | ~Q(run__in=Run.objects.filter(unfit)))

    def _is_a_runs_turn(self, step: Step) -> bool:
        """Return whether a new run goes before a step: its owner has waited longer, or it is in the middle of its turn.

        Someone is waiting for a preview, so reading may come between two jobs of a turn.
        """
        user = step.test.owner
        if not (waiting := leases.next_turn(self.worker.record)):
            return False
        runs = next(handler for handler in self.worker.handlers if isinstance(handler, NewRunHandler))
        if (
            step.kind != Kind.READ
            and isinstance(run := runs.turn.subject, Run)
            and runs.turn.has_time_left
            and Job.waiting().filter(run=run).exists()
        ):
            return True
        return user.served_at is not None and (waiting.served_at is None or waiting.served_at <= user.served_at)


def _note_served(step: Step) -> None:
    User.objects.filter(pk=step.test.owner_id).update(served_at=timezone.now())


def _fail(lease: StepLease, error: Exception) -> None:
    """End a step with a reason from a fixed list, or try it again if the platform was at fault."""
    if isinstance(error, RefusedError):
        lease.finish(failed=str(error)[:300])
        return
    reason = error.reason if isinstance(error, Failure) else Reason.INTERNAL
    if not lease.held().exists():
        raise LeaseLostError
    if reason is Reason.INTERNAL:
        places = "".join(traceback.format_tb(error.__traceback__))
        logger.error("A step of a private test failed with %s:\n%s", type(error).__name__, places)
    if not (reason.platform and retry(lease.work, AFTER_PLATFORM_FAILURE)):
        lease.finish(failed=f"{reason.title}.")
