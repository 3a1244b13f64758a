"""A worker in the test's own process."""

from leaderboard.queue.worker import QueueWorker
from leaderboard.workflows.handlers import HANDLERS


def new_worker():
    """Its handlers have names, so that a test can take one piece of work at a time."""
    worker = QueueWorker(HANDLERS)
    worker.private_tests, worker.runs, worker.builds, worker.repeated_runs, worker.closed, _, worker.studies = (
        worker.handlers
    )
    return worker
