"""What a run can take from its submission's runs on earlier releases: scores, and a baseline's training."""

from functools import lru_cache
from typing import NamedTuple

from django.db.models import Case, When

from evaluator.release.folder import PUBLIC
from evaluator.scoring import provenance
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
    # A baseline that has been trained again is another detector.
    alike = run.submission.runs.filter(state=State.RANKED, trained=run.trained, hardware=run.hardware)
    predecessor_first = Case(When(release__name=run.release.manifest.grown_from or "", then=0), default=1)
    on_other_releases = alike.exclude(release=run.release).order_by(predecessor_first, "-pk")
    for earlier in on_other_releases.select_related("release").defer("log", "staff_log")[:3]:
        if _settings(earlier) == _settings(run):
            return _stored(earlier, earlier.release.order_secret, Stage(stage))
    return Earlier({})


def earlier_training(run: Run) -> Run | None:
    """Return the run that trained this baseline on the release that this one grew from, if its public texts stand."""
    manifest = run.release.manifest
    ranked = run.submission.runs.filter(state=State.RANKED, release__published_at__isnull=False)
    earlier = ranked.filter(release__name=manifest.grown_from or "").select_related("release").first()
    if earlier is None or earlier.release.manifest.files[PUBLIC] != manifest.files[PUBLIC]:
        return None
    training = earlier.provenance.training
    return earlier if training and training.versions == provenance.versions() else None


@lru_cache(maxsize=2)
def _stored(run: Run, release_secret: str, stage: Stage) -> Earlier:
    """Read a ranked run's scores. `release_secret` keeps the cache from confusing runs that have the same id."""
    assert run.findings is not None
    return Earlier(score_by_text(run, stage), run.findings.truncated_share, run.findings.speed)


def _settings(run: Run) -> tuple[object, ...]:
    """Return all that could change a pinned detector's scores."""
    return run.checked.precision, run.checked.wheels, run.provenance.versions
