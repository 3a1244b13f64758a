"""Which of a release's hidden groups each vendor has been sent, from this release or any other."""

from collections import defaultdict
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from evaluator.data.dataset import text_hash
from leaderboard.closed.models import ClosedEntry
from leaderboard.closed.texts import texts_to_send
from leaderboard.releases import files
from leaderboard.releases.models import Release

# What a group is known by in another release: its hash, its anchors, or the hash of one of its texts.
Marks = frozenset[str | bytes]


class Exposure(NamedTuple):
    """So many `groups`, `of` those in a release's test split, have gone to a `host`.

    That was for its `detectors`, on the `releases` with these titles. The first was entered at the time `since`.
    """

    host: str
    detectors: list[str]
    releases: list[str]
    since: datetime
    groups: int
    of: int


def exposures(release: Release) -> list[Exposure]:
    """List the hosts that have had any of a release's hidden groups."""
    overlaps_by_host = defaultdict[str, dict[ClosedEntry, frozenset[str]]](dict)
    for entry in ClosedEntry.objects.filter(sent__gt=0).select_related("release", "disclosure").order_by("pk"):
        if groups := _groups_sent(entry, entry.sent, release, release.order_secret):
            overlaps_by_host[entry.host][entry] = groups
    return [
        Exposure(
            host,
            detectors=list(dict.fromkeys(entry.name for entry in overlaps)),
            releases=list(dict.fromkeys(entry.release.title for entry in overlaps)),
            since=min(entry.disclosure.at for entry in overlaps),
            groups=len(frozenset[str]().union(*overlaps.values())),
            of=len(_marks_by_group(release, release.order_secret)),
        )
        for host, overlaps in overlaps_by_host.items()
    ]


def groups_exposed_to(host: str, release: Release) -> set[str]:
    """Return the hidden groups of a release that this host has had."""
    entries = ClosedEntry.objects.filter(host=host, sent__gt=0).select_related("release")
    return {group for entry in entries for group in _groups_sent(entry, entry.sent, release, release.order_secret)}


@lru_cache(maxsize=256)
def _groups_sent(entry: ClosedEntry, sent: int, release: Release, release_secret: str) -> frozenset[str]:
    """Return a release's groups that have something in common with a group of the first texts that an entry `sent`.

    `release_secret` keeps the cache from confusing releases that have the same id.
    """
    sent_hashes = {text_hash(text) for text in texts_to_send(entry.release, entry.sample)[:sent]}
    own_groups = _marks_by_group(entry.release, entry.release.order_secret).values()
    known = {mark for marks in own_groups if not marks.isdisjoint(sent_hashes) for mark in marks}
    return frozenset(group for group, marks in _marks_by_group(release, release_secret).items() if marks & known)


@lru_cache(maxsize=4)
def _marks_by_group(release: Release, release_secret: str) -> dict[str, Marks]:
    marks = defaultdict[str, set[str | bytes]](set)
    for batch in files.fetch(release).table("test", ["group", "anchor", "text"]).to_batches(1000):
        for row in batch.to_pylist():
            marks[row["group"]] |= {row["group"], row["anchor"] or row["group"], text_hash(row["text"])}
    return {group: frozenset(each) for group, each in marks.items()}
