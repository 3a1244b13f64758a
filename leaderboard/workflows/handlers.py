"""Every kind of work that the queue runs. A worker always takes the first kind that has any.

Private tests come first only so that they can take turns with new runs: they stand back when a run is due.
"""

from leaderboard.queue.handlers import Handler
from leaderboard.workflows.builds import BuildHandler
from leaderboard.workflows.closed.handler import ClosedHandler
from leaderboard.workflows.private_tests.handler import PrivateTestHandler
from leaderboard.workflows.runs.handler import NewRunHandler, RepeatedRunHandler
from leaderboard.workflows.studies import StudyHandler
from leaderboard.workflows.upkeep import UpkeepHandler

HANDLERS: tuple[type[Handler], ...] = (
    PrivateTestHandler,
    NewRunHandler,
    BuildHandler,
    RepeatedRunHandler,
    ClosedHandler,
    UpkeepHandler,
    StudyHandler,
)
