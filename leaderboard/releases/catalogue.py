"""A release's slices with their sizes, for filters and captions."""

from typing import Any

from evaluator.metrics.names import OVERALL
from leaderboard.releases import files
from leaderboard.releases.models import Release
from leaderboard.unwritable import optional_write


def catalogue_of(release: Release) -> dict[str, dict[str, Any]]:
    """By slice key, in the order in which they are shown. It is worked out once, from the hidden split."""
    if release.catalogue is None:
        opened = files.fetch(release)
        split = opened.split("test")
        release.catalogue = [
            part._asdict()
            | {"key": part.key, "human": len(rows) - (machine := int(split.labels[rows].sum())), "machine": machine}
            for part, rows in opened.rows_by_slice(split).items()
        ]
        with optional_write():
            Release.objects.filter(pk=release.pk).update(catalogue=release.catalogue)
    titles = {suite.name: suite.title for suite in release.suites}
    ranked = [p for p in release.catalogue if p["key"] in [suite.name for suite in release.suites if suite.ranked]]
    sizes = {side: sum(part[side] for part in ranked) for side in ("human", "machine")}
    return {OVERALL: {"key": OVERALL, "suite": OVERALL, "facet": "", "value": "", "title": "Overall", **sizes}} | {
        part["key"]: part | {"title": ", ".join(filter(None, [titles[part["suite"]], part["value"]]))}
        for part in release.catalogue
    }
