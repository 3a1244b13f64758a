"""The fields of the API's answers that commands read. leaderboard.api.schemas has them all, but needs Django."""

from typing import TYPE_CHECKING, NotRequired, TypedDict

if TYPE_CHECKING:
    from evaluator.metrics.bootstrap import Summary


class Entry(TypedDict):
    """One row of a board."""

    name: str
    label: NotRequired[str]
    owner: str | None
    team: str | None
    rank: int | None
    rank_range: list[int] | None
    metrics: Summary
    flag: str
    overruled: bool
    removed: str


class Standing(TypedDict):
    """A ranked run's place on the board. If it is not `listed`, `rank` is the one that it would have."""

    rank: int | None
    of: int
    listed: bool
    metrics: Summary
    refusals: list[str]


class Failure(TypedDict):
    """Why a run failed, and what to do about it."""

    title: str
    detail: str
    advice: str


class SubmissionStatus(TypedDict):
    """A submission with its run's progress, failure or standing. `existing`: it had been entered before."""

    id: int
    name: str
    url: str
    state: str
    existing: bool
    note: str
    percent: int | None
    waiting_for: str | None
    failure: Failure | None
    standing: Standing | None
    dev_auroc: dict[str, float]
    final: bool | None
    log: str
