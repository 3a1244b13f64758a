"""A release's closed detectors. The API only reads them: no request can name an address to call."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from evaluator.metrics.bootstrap import Verdict
from leaderboard.api.schemas import Figure, Metrics
from leaderboard.closed.exposure import exposures
from leaderboard.closed.models import ClosedEntry
from leaderboard.closed.standings import listed_entries, standings_of
from leaderboard.releases.models import Release

router = Router()


class SampledSuite(Schema):
    """A closed detector on the sampled texts of one suite, or overall."""

    human: int
    machine: int
    metrics: Metrics
    half: dict[str, Any] | None = Field(description="The shares flagged and caught at its own 0.5.")


class SampleRow(Schema):
    """A detector on a closed detector's texts, and how it differs from that one."""

    rank: int | None
    name: str
    kind: str
    url: str | None
    figure: Figure
    difference: Figure | None
    verdict: Verdict | None


class ClosedDetector(Schema):
    """An HTTP detector on a sample of the hidden groups."""

    id: int
    name: str
    host: str
    url: str
    first_answer_at: datetime
    last_answer_at: datetime
    texts: int
    groups: int
    truncated: int
    refused: int = Field(description="Further texts that it would not score. They are left out for every detector.")
    seen_groups: int = Field(description="Groups that it was asked about after its host had had them.")
    figures: dict[str, SampledSuite]
    metric: str = Field(description="That of the figures in `comparison`.")
    comparison: list[SampleRow]


class VendorExposure(Schema):
    """How many of the release's hidden groups a host has been sent, from any release."""

    host: str
    detectors: list[str]
    releases: list[str]
    since: datetime
    groups: int
    of: int


class ClosedDetectors(Schema):
    """A release's closed detectors, latest first, and what their vendors have had of it."""

    entries: list[ClosedDetector]
    exposure: list[VendorExposure]


@router.get("/releases/{name}/closed", response=ClosedDetectors)
def closed_detectors(request: HttpRequest, name: str) -> ClosedDetectors:
    """Each closed detector with the board's entries on the same texts, and the hidden groups that vendors have had."""
    release = get_object_or_404(Release.public(), name=name)
    return ClosedDetectors(
        entries=[_closed_detector(entry) for entry in listed_entries(release)],
        exposure=[VendorExposure(**exposure._asdict()) for exposure in exposures(release)],
    )


def _closed_detector(entry: ClosedEntry) -> ClosedDetector:
    assert entry.findings is not None
    standings = standings_of(entry)
    return ClosedDetector(
        **entry.findings.to_json(),
        id=entry.pk,
        name=entry.name,
        host=entry.host,
        url=entry.get_absolute_url(),
        refused=len(entry.refused),
        seen_groups=entry.seen_groups,
        metric=standings.by.key,
        comparison=[SampleRow(**row._asdict()) for row in standings.rows],
    )
