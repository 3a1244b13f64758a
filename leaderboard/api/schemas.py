"""What the API answers with."""

from datetime import datetime
from typing import Any, Literal

from ninja import Field, Schema

from evaluator.reporting.curves import Curves
from leaderboard.api.paging import Paged

_LANGUAGES = "The codes of those that it is made for. mul means any, and an empty list that none is declared."


class Figure(Schema):
    """A value with its 95% interval."""

    value: float
    low: float | None
    high: float | None


class Metrics(Schema):
    """The five metrics. One that is undefined on a slice is null."""

    auroc: Figure | None
    auprc: Figure | None
    eer: Figure | None
    brier: Figure | None
    fpr_at_95_tpr: Figure | None


class Entry(Schema):
    """One row of a board. `id` is its run's."""

    id: int
    rank: int | None
    rank_range: tuple[int, int] | None = Field(description="The best and the worst rank that the data allow.")
    previous_rank: int | None
    name: str
    label: str = Field(description="Its name, with its owner or version if another entry on the board shares it.")
    version: int = Field(description="Which of the attempts under its name it is, from 1.")
    owner: str | None
    team: str | None
    kind: Literal["baseline", "weights", "code", "predictions"]
    family: str
    licence: str
    languages: list[str] = Field(description=_LANGUAGES)
    parameters: int | None
    size: str
    calibrated: bool
    attempts: int
    owner_attempts: int = Field(description="By its submitter and its team under every name, on any release so far.")
    seen_suites: list[str] = Field(description="Those with a source that it was trained on.")
    unseen_suites: list[str] = Field(description="Those with none. A suite is in neither if that is not declared.")
    unseen_share: float | None = Field(description="Of the ranked suites. Null if it is not declared.")
    overruled: bool = Field(description="Whether staff rank it although it failed a test of integrity.")
    removed: Literal["", "withdrawn", "hidden"] = Field(description="Marks a row that a frozen board still holds.")
    flag: str = Field(description="A warning from staff, if any.")
    upstream: Literal["", "changed", "gone"] = Field(description="What has become of its model on the Hub.")
    device: str
    texts_per_second: float | None
    metrics: Metrics
    details: dict[str, Any] | None = Field(description="Rates at thresholds, with view=accusations.")
    url: str


class UnrankedEntry(Schema):
    """An entry that was scored, but failed a test of integrity."""

    id: int
    name: str
    owner: str | None
    team: str | None
    refusals: list[str] = Field(description="The tests of integrity that it failed.")
    url: str


class Task(Schema):
    """The terms of a shared task."""

    opens_at: datetime | None
    closes_at: datetime | None
    rules: str
    blind: bool
    finished: bool = Field(description="Whether its board has been revealed and frozen.")
    daily_quota: int
    total_quota: int | None = Field(description="If null, the weekly quota holds instead.")


class Audit(Schema):
    """The outcome of a release's audit. If it failed, a detector's figures may come from shortcuts or from leaks."""

    passed: bool
    failures: list[str] = Field(description="What it failed on. A blind task holds some back until its reveal.")
    waiver: str = Field(description="Why it was published all the same.")
    warning: str = Field(description="All of this in words, or empty if it passed.")


class Release(Schema):
    """A published release, with the names of its suites."""

    name: str
    title: str
    demo: bool
    audit: Audit
    suites: list[str]
    ranked_suites: list[str] = Field(description="Those that count towards the overall rank.")
    languages: list[str] = Field(description="The codes of those that its suites state.")
    missing_figures: list[str] = Field(
        description="What it cannot give, if it has no public splits or no machine text."
    )
    grown_from: str | None = Field(description="The release whose texts it holds unchanged, if any.")
    task: Task | None = Field(description="Null unless it is a shared task.")


class Leaderboard(Paged):
    """A release's entries on one slice, best first."""

    release: Release | None
    suite: str
    slice: str
    sort: str = Field(description="The metric that gives the ranks: the one asked for, if this slice has it.")
    entries: list[Entry]
    unranked: list[UnrankedEntry] = Field(description="Whole on every page.")


class Releases(Paged):
    """One page of the published releases."""

    releases: list[Release]


class Slice(Schema):
    """A suite, or the part of it with one value of one facet, and its numbers of hidden texts."""

    key: str
    suite: str
    facet: str
    value: str
    title: str
    languages: list[str]
    human: int
    machine: int


class ReleaseCard(Release):
    """A release with its slices and its study of generalisation."""

    description: str
    state: str
    sources: list[str] = Field(description="What a submission can give as `trained_on`.")
    handouts: list[str] = Field(description="The splits whose texts it hands out, to be answered by a prediction file.")
    slices: list[Slice]
    generalisation: dict[str, Any] | None


class SliceResult(Slice):
    """A slice with one entry's figures on it."""

    metrics: Metrics
    details: dict[str, Any]
    curves: Curves


class Standing(Schema):
    """An entry's place on the overall board."""

    rank: int | None
    rank_range: tuple[int, int] | None
    of: int
    listed: bool = Field(description="If not, `rank` is the one that it would have.")
    metrics: Metrics
    refusals: list[str] = Field(description="The tests of integrity that it failed. With any, it has no rank.")


class PastResult(Schema):
    """A submission's overall result on one release."""

    entry: int
    release: str
    published_at: datetime
    grown_from: str | None
    standing: Standing
    reused_share: float = Field(description="Of its scores, those that it had given on an earlier release.")


class NewerGenerator(Schema):
    """A generator that was in no release when a detector was submitted."""

    name: str
    since: datetime = Field(description="When the first release that has it was published.")
    aurocs: dict[str, Figure] = Field(description="By suite, where it has a slice of its own.")


class EntryReport(Schema):
    """All that is published of one entry."""

    id: int
    name: str
    description: str
    training_data: str
    languages: list[str] = Field(description=_LANGUAGES)
    seen_suites: list[str]
    unseen_suites: list[str]
    unseen_share: float | None
    overruled_because: str
    flag: str
    release: str
    audit: Audit = Field(description="Its release's.")
    standing: Standing
    slices: list[SliceResult]
    history: list[PastResult] = Field(description="Its submission on the latest releases, latest first.")
    newer_generators: list[NewerGenerator]
    findings: dict[str, Any]
    provenance: dict[str, Any]
    command: str


class Difference(Schema):
    """One entry set against the first, on one slice."""

    figure: Figure
    difference: Figure = Field(description="This entry's figure less the first entry's.")
    verdict: Literal["better", "worse", "unclear"]
    delong: dict[str, float] | None


class ComparedSlice(Slice):
    """A slice with the first entry's figure on it, and each other entry's difference from that."""

    first: Figure
    others: list[Difference]


class Comparison(Schema):
    """Paired differences between entries, in one metric."""

    entries: list[int]
    metric: str
    audit: Audit = Field(description="Their release's.")
    slices: list[ComparedSlice]


class Failure(Schema):
    """Why a run failed, and what to do about it."""

    reason: str
    title: str
    detail: str
    advice: str
    platform: bool = Field(description="Whether the platform was at fault, in which case it will be run again.")


class Submission(Schema):
    """A submission with the state of its run."""

    id: int
    name: str
    description: str
    team: str | None
    visibility: Literal["public", "private", "withdrawn"]
    hidden_because: str
    entry: int = Field(description="The id of its latest run, which is its entry's once it is ranked.")
    release: str
    state: Literal["queued", "training", "checking", "confirm", "scoring", "held", "ranked", "failed", "cancelled"]
    created_at: datetime
    url: str


class SubmissionChanges(Schema):
    """What to change of a submission. A field that is left out stays as it is."""

    model_config = {"extra": "forbid"}

    name: str = Field("", max_length=200, description="All its versions are renamed.")
    description: str = Field("", max_length=1000)
    team: str = Field(
        "", max_length=50, description="The name of a team of yours. All its versions move there, for good."
    )


class Submissions(Paged):
    """One page of your submissions' runs."""

    submissions: list[Submission]


class SubmissionStatus(Submission):
    """A submission with its run's progress, failure or standing."""

    existing: bool = Field(False, description="Whether submitting found an identical detector, and ran nothing.")
    note: str = Field(
        "", description="What became of the name, team and privacy asked for, or which ranked version it will replace."
    )
    percent: int | None
    position: int | None
    waiting_for: str | None
    failure: Failure | None
    standing: Standing | None
    dev_auroc: dict[str, float] = Field(description="By suite. It is all that a held run of a blind task shows.")
    final: bool | None = Field(description="In a shared task, whether it is its entrant's final entry as things stand.")
    log: str = Field(description="What it printed during the public check.")
