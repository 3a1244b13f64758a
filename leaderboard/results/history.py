"""A submission across releases: its figures on each, and the generators that came after it."""

from datetime import datetime
from typing import NamedTuple

from evaluator.metrics.bootstrap import Interval
from evaluator.metrics.names import OVERALL, ThresholdName
from evaluator.metrics.operating import AtThreshold
from leaderboard.releases.catalogue import generators_of
from leaderboard.releases.models import Release
from leaderboard.results.models import Result
from leaderboard.results.ranking import Standing, standing_of
from leaderboard.results.slices import SliceResult, telling_threshold
from leaderboard.submissions.models import Run, Runs

# Each release that is shown costs the working out of its board.
MAX_RELEASES = 12


class PastResult(NamedTuple):
    """A submission's overall result on one release. `rates` are at the `threshold` named.

    `grown_from` names the release whose texts this one holds unchanged, and `reused_share` is of its scores.
    """

    entry: int
    release: str
    title: str
    published_at: datetime | None
    grown_from: str | None
    standing: Standing
    rates: AtThreshold | None
    threshold: ThresholdName
    reused_share: float


class NewerGenerator(NamedTuple):
    """A generator that the board gained after a submission, with the AUROC on it in each suite that reports one."""

    name: str
    since: datetime | None
    aurocs: dict[str, Interval]


def history_of(run: Run, visible: Runs) -> list[PastResult]:
    """Return the results of a run's submission on the latest releases, latest first."""
    ranked = visible.filter(submission=run.submission_id).select_related("release").defer("log", "staff_log")
    runs = list(ranked.order_by("-release__published_at")[:MAX_RELEASES])
    details = dict(Result.objects.filter(run__in=runs, slice=OVERALL).values_list("run", "details"))
    history = []
    for each in runs:
        overall = details[each.pk]
        assert overall is not None and each.findings is not None
        threshold = telling_threshold(overall)
        history.append(
            PastResult(
                entry=each.pk,
                release=each.release.name,
                title=each.release.title,
                published_at=each.release.published_at,
                grown_from=each.release.manifest.grown_from,
                standing=standing_of(each),
                rates=overall[threshold],
                threshold=threshold,
                reused_share=each.findings.reused_share,
            )
        )
    return history


def first_run_of(run: Run) -> Run:
    """Return the first run of the same detector. A baseline is a new one each time that it is trained."""
    return run.submission.runs.filter(trained=run.trained).earliest("pk")


def newer_generators(run: Run, results: dict[str, SliceResult]) -> list[NewerGenerator]:
    """List the generators of a run's release that were in no release when its detector was submitted or trained."""
    first = first_run_of(run)
    known, first_published = set(), dict[str, datetime | None]()
    for release in Release.public().reverse():
        if release.awaits_reveal:  # its generators are a secret
            continue
        names = {name.casefold() for name in generators_of(release)}  # corpora differ in how they write one name
        first_published = dict.fromkeys(names, release.published_at) | first_published
        # A baseline may have begun on a draft, which was published later.
        if release.pk == first.release_id or (release.published_at and release.published_at <= first.created_at):
            known |= names
    return [
        NewerGenerator(name, since=first_published[name.casefold()], aurocs=_aurocs_on(name, results))
        for name in generators_of(run.release)
        if name.casefold() not in known
    ]


def _aurocs_on(generator: str, results: dict[str, SliceResult]) -> dict[str, Interval]:
    """Return the AUROC on a generator's slice of each suite, by the suite's name."""
    slices = [result for result in results.values() if (result.facet, result.value) == ("generator", generator)]
    return {result.suite: auroc for result in slices if (auroc := result.metrics["auroc"])}
