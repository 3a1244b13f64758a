"""A release's slices with their titles and sizes, for filters and captions."""

from dataclasses import dataclass
from typing import TypedDict

from evaluator.metrics.names import OVERALL
from leaderboard.releases import files
from leaderboard.releases.models import Release
from leaderboard.unwritable import optional_write


@dataclass(frozen=True)
class SliceInfo:
    """One line of a catalogue. A whole suite has no `facet` or `value`. `human` and `machine` count hidden texts."""

    key: str
    suite: str
    facet: str
    value: str
    title: str
    human: int
    machine: int


# By slice key, in the order in which the slices are shown, with the overall one first.
Catalogue = dict[str, SliceInfo]


class _StoredSlice(TypedDict):
    """A slice as `Release.catalogue` holds it."""

    suite: str
    facet: str
    value: str
    key: str
    human: int
    machine: int


def catalogue_of(release: Release) -> Catalogue:
    """Return a release's slices. They are counted once and stored, since counting reads the hidden split."""
    if release.catalogue is None:
        release.catalogue = _count_slices(release)
        with optional_write():
            Release.objects.filter(pk=release.pk).update(catalogue=release.catalogue)
    suite_titles = {suite.name: suite.title for suite in release.suites}
    slices = {}
    for stored in release.catalogue:
        title = ", ".join(filter(None, [suite_titles[stored["suite"]], stored["value"]]))
        slices[stored["key"]] = SliceInfo(title=title, **stored)
    ranked = [slices[suite.name] for suite in release.manifest.ranked_suites if suite.name in slices]
    overall = SliceInfo(
        key=OVERALL,
        suite=OVERALL,
        facet="",
        value="",
        title="Overall",
        human=sum(suite.human for suite in ranked),
        machine=sum(suite.machine for suite in ranked),
    )
    return {OVERALL: overall} | slices


def _count_slices(release: Release) -> list[_StoredSlice]:
    """Count the human and the machine texts in each slice of the hidden split."""
    opened = files.fetch(release)
    split = opened.split("test")
    counted = []
    for slice_, rows in opened.rows_by_slice(split).items():
        machine = int(split.labels[rows].sum())
        counted.append(
            _StoredSlice(
                suite=slice_.suite,
                facet=slice_.facet,
                value=slice_.value,
                key=slice_.key,
                human=len(rows) - machine,
                machine=machine,
            )
        )
    return counted
