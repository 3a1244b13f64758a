"""A release's slices with their titles and sizes, for filters and captions."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TypedDict

from evaluator.data.dataset import Slice
from evaluator.metrics.names import OVERALL
from evaluator.release import roles
from evaluator.release.exposure import sealed_sources
from evaluator.reporting.accusations import POLISH_TITLES, language_slices, polish_slices
from leaderboard.releases import files
from leaderboard.releases.models import Release
from leaderboard.unwritable import optional_write


@dataclass(frozen=True)
class SliceInfo:
    """One line of a catalogue. A whole suite has no `facet` or `value`. `human` and `machine` count hidden texts.

    `label` is the value as readers see it, and `languages` are those that its texts are stated to be in. It
    `is_unranked` if its suite counts towards no rank, on a release that has ranks.
    """

    key: str
    suite: str
    facet: str
    value: str
    label: str
    title: str
    languages: list[str]
    human: int
    machine: int
    is_unranked: bool


# By slice key, in the order in which the slices are shown, with the overall one first.
Catalogue = dict[str, SliceInfo]


class _StoredSlice(TypedDict):
    """A slice as `Release.catalogue` holds it. `generators` are those of its machine texts that may be named."""

    suite: str
    facet: str
    value: str
    key: str
    human: int
    machine: int
    generators: list[str]


def catalogue_of(release: Release) -> Catalogue:
    """Return a release's slices."""
    suites = {suite.name: suite for suite in release.suites}
    labels, slices = _labels(release), {}
    for stored in _stored_slices(release):
        suite, facet, value = suites[stored["suite"]], stored["facet"], stored["value"]
        label = labels[suite.name, facet][value]
        slices[stored["key"]] = SliceInfo(
            key=stored["key"],
            suite=suite.name,
            facet=facet,
            value=value,
            label=label,
            title=", ".join(filter(None, [suite.title, label])),
            languages=[value] if facet == "language" else suite.languages,
            human=stored["human"],
            machine=stored["machine"],
            is_unranked=not (suite.ranked or release.manifest.is_human_only),
        )
    pooled = [slices[suite.name] for suite in roles.overall_suites(release.manifest) if suite.name in slices]
    overall = SliceInfo(
        key=OVERALL,
        suite=OVERALL,
        facet="",
        value="",
        label="",
        title="Overall",
        languages=sorted({language for suite in pooled for language in suite.languages}),
        human=sum(suite.human for suite in pooled),
        machine=sum(suite.machine for suite in pooled),
        is_unranked=False,
    )
    return {OVERALL: overall} | slices


def generators_of(release: Release) -> list[str]:
    """List the generators of a release's hidden machine texts."""
    if "generators" not in _stored_slices(release)[0]:  # 0.2.1 stored none
        with optional_write():  # counting may have to copy the release
            _store_slices(release)
    return sorted(
        {name for stored in _stored_slices(release) for name in stored.get("generators", [])}, key=str.casefold
    )


def degrees_of(release: Release) -> dict[str, str]:
    """Return the degrees of polish that a release reports, with their titles."""
    return {degree: POLISH_TITLES[degree] for degree in polish_slices(release.manifest, _reported(release))}


def languages_in(release: Release, suite: str) -> list[str]:
    """List the languages for which a suite, or the release overall, reports rates."""
    return list(language_slices(release.manifest, suite, _reported(release)))


def _reported(release: Release) -> set[Slice]:
    return {Slice(stored["suite"], stored["facet"], stored["value"]) for stored in _stored_slices(release)}


def _labels(release: Release) -> dict[tuple[str, str], dict[str, str]]:
    """Return the title of each value, by its suite and facet."""
    values = defaultdict[tuple[str, str], list[str]](list)
    for stored in _stored_slices(release):
        values[stored["suite"], stored["facet"]].append(stored["value"])
    return {(suite, facet): release.manifest.titles_of(facet, each) for (suite, facet), each in values.items()}


def _stored_slices(release: Release) -> list[_StoredSlice]:
    """Return a release's slices, which are counted once and stored, since counting reads the hidden split."""
    return release.catalogue or _store_slices(release)


def _store_slices(release: Release) -> list[_StoredSlice]:
    release.catalogue = _count_slices(release)
    with optional_write():
        Release.objects.filter(pk=release.pk).update(catalogue=release.catalogue)
    return release.catalogue


def _count_slices(release: Release) -> list[_StoredSlice]:
    """Count the human and the machine texts in each slice of the hidden split."""
    opened = files.fetch(release)
    split = opened.split("test")
    sealed = sealed_sources(release.manifest)
    unsealed_suites = {suite.name for suite in release.suites if sealed.isdisjoint(suite.sources)}
    counted = []
    for slice_, rows in opened.rows_by_slice(split).items():
        machine = int(split.labels[rows].sum())
        generators = set()
        if slice_.facet == "generator" or (not slice_.facet and slice_.suite in unsealed_suites):
            is_machine = split.labels[rows] == 1
            names: list[str] = split.columns["generator"][rows][is_machine].tolist()
            generators = set(names) - {""}
        counted.append(
            _StoredSlice(
                suite=slice_.suite,
                facet=slice_.facet,
                value=slice_.value,
                key=slice_.key,
                human=len(rows) - machine,
                machine=machine,
                generators=sorted(generators),
            )
        )
    return counted
