"""Every kind of work that the queue runs. A worker always takes the first kind that has any."""

from leaderboard.queue.handlers import Handler
from leaderboard.workflows.builds import BuildHandler
from leaderboard.workflows.runs.handler import NewRunHandler, RepeatedRunHandler
from leaderboard.workflows.studies import StudyHandler
from leaderboard.workflows.upkeep import UpkeepHandler

HANDLERS: tuple[type[Handler], ...] = (NewRunHandler, BuildHandler, RepeatedRunHandler, UpkeepHandler, StudyHandler)
