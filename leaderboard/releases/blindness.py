"""Keeping a blind task's hidden texts off every other board that takes submissions."""

from django.db.models import Q

from evaluator.release import crossing
from leaderboard.releases import files
from leaderboard.releases.models import Release

# Corpora quote one another, and so few texts in common say nothing of how an entry does on the task.
MAX_SHARED = 0.01


def early_reveals(release: Release) -> list[str]:
    """Say where entrants could get a blind task's figures early, were this release to take submissions too."""
    rivals = Release.public().filter(Q(is_current=True) | Q(is_task=True, retired_at=None)).exclude(pk=release.pk)
    problems = []
    for rival in rivals:
        for blind, other in ((release, rival), (rival, release)):
            if blind.is_blind and (share := _share_also_hidden_in(blind, other)) > MAX_SHARED:
                problems.append(
                    f"{share:.0%} of the test texts of the blind task {blind} are in {other} too, whose figures would "
                    f"give them away. Use other texts, or wait until {rival} is {_ended(rival)}."
                )
                break
    return problems


def _share_also_hidden_in(blind: Release, other: Release) -> float:
    texts = files.fetch(blind).table("test", ["text"])["text"].unique().to_pylist()
    return float(crossing.history_of(texts, [files.fetch(other)]).hidden.mean())


def _ended(release: Release) -> str:
    return "finished" if release.is_task else "retired"
