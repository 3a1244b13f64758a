"""What the API answers with."""

from datetime import datetime
from typing import Any, Literal

from ninja import Field, Schema

from leaderboard.api.paging import Paged


class Figure(Schema):
    """A value with its 95% interval."""

    value: float
    low: float | None
    high: float | None


class Metrics(Schema):
    auroc: Figure | None
    auprc: Figure | None
    eer: Figure | None
    brier: Figure | None
    fpr_at_95_tpr: Figure | None


class Entry(Schema):
    id: int
    rank: int | None
    rank_range: tuple[int, int] | None = Field(description="The best and the worst rank that the data allow.")
    previous_rank: int | None
    name: str
    owner: str | None
    team: str | None
    kind: Literal["baseline", "weights", "code"]
    family: str
    licence: str
    parameters: int | None
    size: str
    calibrated: bool
    attempts: int
    flag: str = Field(description="A warning from staff, if any.")
    upstream: Literal["", "changed", "gone"] = Field(description="What has become of its model on the Hub.")
    device: str
    texts_per_second: float | None
    metrics: Metrics
    details: dict[str, Any] | None = Field(description="Rates at thresholds, with view=accusations.")
    url: str


class Release(Schema):
    name: str
    title: str
    demo: bool
    suites: list[str]


class Leaderboard(Paged):
    release: Release | None
    suite: str
    slice: str
    sort: str
    entries: list[Entry]


class Releases(Paged):
    releases: list[Release]


class Slice(Schema):
    key: str
    suite: str
    facet: str
    value: str
    human: int
    machine: int


class ReleaseCard(Release):
    description: str
    state: str
    slices: list[Slice]
    generalisation: dict[str, Any] | None


class SliceResult(Slice):
    metrics: Metrics
    details: dict[str, Any] | None
    curves: dict[str, Any] | None


class Standing(Schema):
    rank: int | None
    rank_range: tuple[int, int] | None
    of: int
    listed: bool = Field(description="If not, `rank` is the one that it would have.")
    metrics: Metrics


class EntryReport(Schema):
    id: int
    name: str
    description: str
    training_data: str
    flag: str
    release: str
    standing: Standing
    slices: list[SliceResult]
    findings: dict[str, Any] | None
    provenance: dict[str, Any]
    command: str


class Difference(Schema):
    figure: Figure
    difference: Figure = Field(description="This entry's figure less the first entry's.")
    verdict: Literal["better", "worse", "unclear"]
    delong: dict[str, float] | None


class ComparedSlice(Slice):
    first: Figure
    others: list[Difference]


class Comparison(Schema):
    entries: list[int]
    metric: str
    slices: list[ComparedSlice]


class Failure(Schema):
    reason: str
    title: str
    detail: str
    advice: str
    platform: bool = Field(description="Whether the platform was at fault, in which case it cost no quota.")


class Submission(Schema):
    id: int
    name: str
    team: str | None
    visibility: Literal["public", "private", "withdrawn"]
    hidden_because: str
    entry: int = Field(description="The id of its latest run, which is its entry's once it is ranked.")
    release: str
    state: Literal["queued", "training", "checking", "confirm", "scoring", "ranked", "failed", "cancelled"]
    created_at: datetime
    url: str


class Submissions(Paged):
    submissions: list[Submission]


class SubmissionStatus(Submission):
    existing: bool = Field(False, description="Whether submitting found an identical detector, and ran nothing.")
    percent: int | None
    position: int | None
    waiting_for: str | None
    failure: Failure | None
    standing: Standing | None
    log: str = Field(description="What it printed during the public check.")
