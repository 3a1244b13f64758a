"""A ranked run's public figures, slice by slice."""

from dataclasses import dataclass
from typing import cast

from evaluator.metrics.bootstrap import Summary
from evaluator.metrics.names import ThresholdName
from evaluator.metrics.operating import Details
from evaluator.release.manifest import SuiteCard
from evaluator.reporting.curves import Curves
from leaderboard.releases.catalogue import SliceInfo, catalogue_of
from leaderboard.releases.models import Release
from leaderboard.results.accusations import lacks_safe_threshold
from leaderboard.results.ranking import own_details
from leaderboard.submissions.models import Run


@dataclass(frozen=True)
class SliceResult(SliceInfo):
    """A slice with one run's figures on it. Only whole suites, and the overall slice, have any `curves`."""

    metrics: Summary
    details: Details
    curves: Curves

    @property
    def auroc(self) -> float:
        """The value of the AUROC, which only a slice with texts of both classes has."""
        interval = self.metrics["auroc"]
        assert interval is not None
        return interval["value"]


@dataclass(frozen=True)
class SuiteResult:
    """A suite with one run's figures on the `whole` of it, and on each of its `slices`."""

    card: SuiteCard
    whole: SliceResult
    slices: list[SliceResult]


def slices_of(run: Run) -> dict[str, SliceResult]:
    """Return a ranked run's figures by slice key, in the order of its release's catalogue."""
    stored = {result.slice: result for result in run.results.defer("replicates", "placements")}
    results = {}
    for key, info in catalogue_of(run.release).items():
        if result := stored.get(key):
            details = cast(Details, own_details(result.details, key))  # never null once ranked, nor are the curves
            curves = cast(Curves, result.curves)
            results[key] = SliceResult(**vars(info), metrics=result.metrics, details=details, curves=curves)
    return results


def telling_threshold(overall: Details) -> ThresholdName:
    """Name the threshold that describes a run: the dev one, unless it has none or nothing can pass a safe one."""
    return "half" if not overall["dev"] or (lacks_safe_threshold(overall) and overall["half"]) else "dev"


def group_by_suite(release: Release, results: dict[str, SliceResult]) -> list[SuiteResult]:
    """Gather a run's slices under each of the release's suites."""
    return [
        SuiteResult(
            card=suite,
            whole=results[suite.name],
            slices=[result for result in results.values() if result.facet and result.suite == suite.name],
        )
        for suite in release.suites
    ]
