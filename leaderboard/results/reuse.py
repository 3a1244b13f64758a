"""Scores that a detector has already given on an earlier release."""

from functools import lru_cache
from typing import NamedTuple

from evaluator.reporting.findings import Findings
from leaderboard.jobs.models import Stage
from leaderboard.results.recording import score_by_text
from leaderboard.submissions.models import Run, State


class Earlier(NamedTuple):
    scores: dict[str, float]
    truncated_share: float = 0
    speed: float | None = None


def earlier_scores(run: Run, stage: str) -> Earlier:
    """A hidden text's score is reused for hidden text only, since dev scores are published in detail."""
    # A baseline that is trained, or that asks an endpoint, is another detector on each release.
    same = run.submission.runs.filter(state=State.RANKED, trained="", hardware=run.hardware).exclude(
        release=run.release
    )
    for earlier in same.select_related("release").defer("log", "staff_log")[:3]:
        if _settings(earlier) == _settings(run):
            return _stored(earlier, earlier.release.order_secret, Stage(stage))
    return Earlier({})


@lru_cache(maxsize=2)
def _stored(run: Run, release_secret: str, stage: Stage) -> Earlier:
    findings = run.findings or Findings()
    return Earlier(score_by_text(run, stage), findings.truncated_share, findings.speed)


def _settings(run: Run) -> tuple[object, ...]:
    """Return all that could change a pinned detector's scores."""
    return run.checked.precision, run.checked.wheels, run.provenance.versions
