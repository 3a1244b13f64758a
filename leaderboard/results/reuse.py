"""Scores that a detector has already given on an earlier release."""

from functools import lru_cache
from typing import NamedTuple

from leaderboard.jobs.models import Stage
from leaderboard.results.recording import score_by_text
from leaderboard.submissions.models import Run, State


class Earlier(NamedTuple):
    """An earlier run's scores by text, with the findings that a run which reuses them cannot measure itself."""

    scores: dict[str, float]
    truncated_share: float = 0
    speed: float | None = None


def earlier_scores(run: Run, stage: str) -> Earlier:
    """Return the scores that the same detector, with the same settings, gave in this stage on another release.

    A hidden text's score is reused for hidden text only, since dev scores are published in detail.
    """
    # A baseline that is trained, or that asks an endpoint, is another detector on each release.
    alike = run.submission.runs.filter(state=State.RANKED, trained="", hardware=run.hardware)
    on_other_releases = alike.exclude(release=run.release)
    for earlier in on_other_releases.select_related("release").defer("log", "staff_log")[:3]:
        if _settings(earlier) == _settings(run):
            return _stored(earlier, earlier.release.order_secret, Stage(stage))
    return Earlier({})


@lru_cache(maxsize=2)
def _stored(run: Run, release_secret: str, stage: Stage) -> Earlier:
    """Read a ranked run's scores. `release_secret` keeps the cache from confusing runs that have the same id."""
    assert run.findings is not None
    return Earlier(score_by_text(run, stage), run.findings.truncated_share, run.findings.speed)


def _settings(run: Run) -> tuple[object, ...]:
    """Return all that could change a pinned detector's scores."""
    return run.checked.precision, run.checked.wheels, run.provenance.versions
