"""Which board a request asks for. Pages and the API read the same parameters."""

from typing import NamedTuple

from django.http import Http404

from evaluator.metrics.names import METRICS, OVERALL, Metric
from leaderboard.releases.models import Release


class Selection(NamedTuple):
    release: Release
    suite: str
    by: Metric


def select(release_name: str | None, suite: str | None, sort: str | None) -> Selection | None:
    """None while no release is current. A name that means nothing is a 404 that lists the ones that do."""
    if release_name:
        release = Release.public().filter(name=release_name.replace("\0", "")).first()
        if release is None:
            raise Http404(f"There is no release called {release_name!r:.60}.")
    elif (release := Release.current()) is None:
        return None
    suites, metrics = [OVERALL, *(s["name"] for s in release.suites)], {metric.key: metric for metric in METRICS}
    if suite and suite not in suites:
        raise Http404(f"The suite must be one of: {', '.join(suites)}.")
    if sort and sort not in metrics:
        raise Http404(f"The sort must be one of: {', '.join(metrics)}.")
    human_only = any(s["name"] == suite and "machine" not in s["exposure"] for s in release.suites)
    return Selection(release, suite or OVERALL, metrics[sort or ("brier" if human_only else "auroc")])
