"""Building from a recipe in this deployment: with its key, its cache and its history."""

from collections.abc import Callable
from pathlib import Path

from evaluator.building.context import BuildContext
from leaderboard.home import home, split_key
from leaderboard.releases import history


def context_for(
    recipe: Path,
    sources: Path | None = None,
    on_stage: Callable[[str], None] = lambda stage: None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> BuildContext:
    """Return the context for building a recipe here. Its files are in `sources`, or else beside the recipe."""
    return BuildContext(
        key=split_key(),
        root=sources or recipe.parent,
        cache=home("sources"),
        local_copies=bool(sources),
        earlier=history.published(),
        on_stage=on_stage,
        on_progress=on_progress,
    )
