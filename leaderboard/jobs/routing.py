"""Which workers can take which runs."""

from django.db.models import Q, QuerySet

from leaderboard.jobs.models import Stage
from leaderboard.queue.models import Queue, Worker
from leaderboard.submissions.models import Needs, Run

_IS_NOT_CODE = Q(run__submission__needs_sandbox=False)


def suitable_workers(
    run: Run, *, on_any_hardware: bool = False, among: QuerySet[Worker] | None = None
) -> QuerySet[Worker]:
    """Return the workers that could take the run's jobs: by default, of those that are alive."""
    queues = [Queue.GPU] if run.submission.needs == Needs.GPU else [Queue.CPU, Queue.GPU]
    workers = (Worker.alive() if among is None else among).filter(queue__in=queues)
    if run.hardware and not on_any_hardware:
        workers = workers.filter(hardware=run.hardware)
    return workers.filter(sandbox_problem="") if run.submission.needs_sandbox else workers


def jobs_for(worker: Worker) -> Q:
    """Match the jobs that a worker may take. Ranking runs no detector, so any worker may do it."""
    able = _unplaced_runs_for(worker) | Q(run__hardware=worker.hardware)
    if worker.sandbox_problem:
        able &= _IS_NOT_CODE
    return Q(stage=Stage.RANK) | able


def _unplaced_runs_for(worker: Worker) -> Q:
    """Match runs that are bound to no hardware yet. One that suits the other queue better is left for its workers."""
    unplaced = Q(run__hardware="")
    if worker.queue == Queue.GPU:
        other_queue, theirs = Queue.CPU, Q(run__submission__needs=Needs.CPU)
    else:
        other_queue, theirs = Queue.GPU, Q(run__submission__needs=Needs.ANY)
        unplaced &= ~Q(run__submission__needs=Needs.GPU)
    their_problems = set(Worker.alive(other_queue).filter(paused="").values_list("sandbox_problem", flat=True))
    if not their_problems:
        return unplaced
    if "" not in their_problems:  # none of them has a sandbox
        theirs &= _IS_NOT_CODE
    return unplaced & ~theirs
