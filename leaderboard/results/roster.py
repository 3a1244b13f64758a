"""Who is on a release's board, apart from their figures."""

from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

from evaluator.metrics.bootstrap import Summary
from leaderboard.submissions.models import KINDS, Run, State, Visibility

# Each size's label and its fewest parameters.
SIZES = {
    "tiny": ("Under 10M", 0),
    "small": ("10M to 200M", 10**7),
    "medium": ("200M to 1B", 2 * 10**8),
    "large": ("Over 1B", 10**9),
}
UNKNOWN = "unknown"


class Entry(NamedTuple):
    """`id` is the run's. `rank` is None where the metric that orders the board is undefined."""

    id: int
    submission: int
    name: str
    owner: str | None
    team: str | None
    kind: str
    family: str
    licence: str
    parameters: int | None
    size: str
    calibrated: bool
    attempts: int
    flag: str
    upstream: str
    device: str
    texts_per_second: float | None
    metrics: Summary = {}
    details: dict[str, Any] | None = None
    rank: int | None = None
    rank_range: list[int] | None = None
    previous_rank: int | None = None


_FIELDS = {
    "id": "pk",
    "submission": "submission_id",
    "name": "submission__name",
    "owner": "submission__owner__username",
    "team": "submission__team__name",
    "kind": "submission__spec__kind",
    "family": "submission__family",
    "licence": "submission__licence",
    "flag": "submission__flag",
    "upstream": "submission__upstream",
    "parameters": "provenance__parameters",
    "device": "provenance__device",
    "texts_per_second": "findings__speed",
    "scale": "public_check__reading__scale",
    "state": "state",
    "visibility": "submission__visibility",
    "hidden": "submission__hidden_because",
}


@lru_cache(maxsize=4)
def roster(release: int, every_version: bool, edition: str) -> dict[int, Entry]:
    """By run. A detector is its owner's or team's entries of one name, and stands as its latest listed version.

    The latest rather than the best, so that trying many variants does not pay. Every attempt counts, listed or not.
    """
    attempted = Run.objects.filter(release=release, attempted=True).order_by("submission_id")
    rows: list[dict[str, Any]] = [dict(zip(_FIELDS, r, strict=True)) for r in attempted.values_list(*_FIELDS.values())]
    attempts, chosen = Counter(map(_detector, rows)), {}
    for row in rows:
        if (row.pop("state"), row.pop("visibility"), row.pop("hidden")) == (State.RANKED, Visibility.PUBLIC, ""):
            row |= {
                "kind": KINDS[row["kind"]],
                "calibrated": row.pop("scale") == "raw",
                "size": _size(row["parameters"]),
            }
            row |= {"licence": row["licence"] or UNKNOWN, "attempts": attempts[_detector(row)]}
            chosen[row["id"] if every_version else _detector(row)] = Entry(**row)
    return {entry.id: entry for entry in sorted(chosen.values())}


def _detector(row: dict[str, Any]) -> tuple[str | None, str | None, str]:
    return row["team"], None if row["team"] else row["owner"], row["name"].casefold()


def _size(parameters: int | None) -> str:
    return UNKNOWN if parameters is None else [name for name, (_, least) in SIZES.items() if parameters >= least][-1]
