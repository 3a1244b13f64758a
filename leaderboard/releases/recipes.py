"""Building from a recipe in this deployment: with its key, its cache and its history."""

from collections.abc import Callable
from pathlib import Path

from evaluator.building.context import Context
from leaderboard.home import home, split_key
from leaderboard.releases import history


def context_for(
    recipe: Path,
    sources: Path | None = None,
    on_stage: Callable[[str], None] = lambda stage: None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Context:
    return Context(
        split_key(),
        sources or recipe.parent,
        home("sources"),
        bool(sources),
        history.published(),
        on_stage,
        on_progress,
    )
