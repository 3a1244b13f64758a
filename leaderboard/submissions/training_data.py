"""What an entry was trained on, set against a release's sources."""

from typing import NamedTuple

from evaluator.release import exposure
from evaluator.release.manifest import Manifest, SourceCard
from leaderboard.submissions.models import Run


class Seen(NamedTuple):
    """A suite is in neither list if it has a source that the submitter has said nothing of.

    `unseen_share` is of the ranked suites. It is None if none of them is known to be seen, and some might be.
    """

    seen_suites: list[str]
    unseen_suites: list[str]
    unseen_share: float | None


def seen_by(trained_on: list[str], not_trained_on: list[str], manifest: Manifest, *, is_baseline: bool) -> Seen:
    """A baseline is trained on the release's public splits at most."""
    seen_sources = set(exposure.seen_sources(manifest.sources, trained_on)) if trained_on else set()
    may_have_seen = (
        set() if is_baseline else seen_sources | (exposure.declarable_sources(manifest.sources).keys() - not_trained_on)
    )
    seen = [suite.name for suite in manifest.suites if seen_sources.intersection(suite.sources)]
    unseen = [suite.name for suite in manifest.suites if may_have_seen.isdisjoint(suite.sources)]
    ranked = {suite.name for suite in manifest.ranked_suites}
    is_known = ranked.issubset(unseen) or not ranked.isdisjoint(seen)
    return Seen(seen, unseen, round(len(ranked.intersection(unseen)) / len(ranked), 4) if is_known else None)


def seen_on(run: Run) -> Seen:
    own = run.submission
    return seen_by(own.trained_on, own.not_trained_on, run.release.manifest, is_baseline=own.owner_id is None)


def declaration(ticked: list[str], offered: list[SourceCard]) -> dict[str, list[str]]:
    """A submission's fields for the sources ticked. A later release may know them by their data sets."""
    sources = [source for source in offered if source.name in ticked]
    return {
        "trained_on": sorted({name for source in sources for name in (source.name, *source.datasets)}),
        "not_trained_on": [name for name in exposure.declarable_sources(offered) if ticked and name not in ticked],
    }
