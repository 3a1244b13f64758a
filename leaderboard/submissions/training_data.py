"""What an entry was trained on, set against a release's sources."""

from typing import NamedTuple

from evaluator.release import exposure
from evaluator.release.manifest import Manifest, SourceCard
from evaluator.release.roles import overall_suites
from leaderboard.submissions.models import Run


class TrainingOverlap(NamedTuple):
    """The suites that share a source with a detector's training data, and those that share none.

    A suite is in neither list if it has a source that the submitter has said nothing of. `unseen_share` is of the
    ranked suites. It is None if none of them is known to be seen, and some might be.
    """

    seen_suites: list[str]
    unseen_suites: list[str]
    unseen_share: float | None


def training_overlap(
    trained_on: list[str], not_trained_on: list[str], manifest: Manifest, *, is_baseline: bool
) -> TrainingOverlap:
    """Set what a submitter declared against a release's suites. A baseline has seen no other source."""
    seen_sources = set(exposure.seen_sources(manifest.sources, trained_on)) if trained_on else set()
    may_have_seen = seen_sources
    if not is_baseline:
        not_denied = exposure.declarable_sources(manifest.sources).keys() - not_trained_on
        may_have_seen = seen_sources | not_denied
    seen = [suite.name for suite in manifest.suites if seen_sources.intersection(suite.sources)]
    unseen = [suite.name for suite in manifest.suites if may_have_seen.isdisjoint(suite.sources)]
    ranked = {suite.name for suite in overall_suites(manifest)}
    is_known = ranked.issubset(unseen) or not ranked.isdisjoint(seen)
    unseen_share = round(len(ranked.intersection(unseen)) / len(ranked), 4) if is_known else None
    return TrainingOverlap(seen, unseen, unseen_share)


def training_overlap_of(run: Run) -> TrainingOverlap:
    """Set what a run's submitter declared against the suites of the run's release."""
    submission = run.submission
    return training_overlap(
        submission.trained_on, submission.not_trained_on, run.release.manifest, is_baseline=submission.owner_id is None
    )


def declaration(ticked: list[str], offered: list[SourceCard]) -> dict[str, list[str]]:
    """Return a submission's `trained_on` and `not_trained_on` for the sources ticked on the form.

    Their data sets are recorded too, since a later release may know the sources by those alone.
    """
    sources = [source for source in offered if source.name in ticked]
    return {
        "trained_on": sorted({name for source in sources for name in (source.name, *source.datasets)}),
        "not_trained_on": [name for name in exposure.declarable_sources(offered) if ticked and name not in ticked],
    }
