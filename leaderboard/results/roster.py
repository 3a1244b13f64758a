"""Who is on a release's board, apart from their figures."""

from functools import lru_cache
from typing import Any, Literal, NamedTuple

from evaluator.metrics.bootstrap import Summary
from leaderboard.releases.models import Release
from leaderboard.results import refusals
from leaderboard.results.versions import Attempts
from leaderboard.submissions.models import KINDS, Run, State, Visibility
from leaderboard.submissions.training_data import Seen, seen_by

# Each size's label and its fewest parameters.
SIZES = {
    "tiny": ("Under 10M", 0),
    "small": ("10M to 200M", 10**7),
    "medium": ("200M to 1B", 2 * 10**8),
    "large": ("Over 1B", 10**9),
}
UNKNOWN = "unknown"


class Entry(NamedTuple):
    """`id` is the run's. `rank` is None where the metric that orders the board is undefined.

    An entry with `refusals` has no rank. `removed` marks a row that is there only because its board is frozen.
    """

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
    owner_attempts: int
    seen_suites: list[str]
    unseen_suites: list[str]
    unseen_share: float | None
    refusals: list[str]
    overruled: bool
    removed: Literal["", "withdrawn", "hidden"]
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
    "trained_on": "submission__trained_on",
    "not_trained_on": "submission__not_trained_on",
    "frozen": "frozen_row",
    "integrity": "integrity",
    "gap": "findings__protected_gap",
    "overruled": "overruled_because",
    "visibility": "submission__visibility",
    "hidden": "submission__hidden_because",
}
# What of a row its owner could change.
_FROZEN = ("name", "team", "family", "licence", "attempts", "owner_attempts", *Seen._fields)


@lru_cache(maxsize=4)
def roster(release: int, every_version: bool, cache_version: str) -> dict[int, Entry]:
    """By run: the latest version of each detector, or every version. Those that are refused a rank are here too."""
    attempts = Attempts(Release.objects.get(pk=release))
    is_frozen, manifest = attempts.release.retired_at is not None, attempts.release.manifest
    on_board, baselines, entries = attempts.on_board(), refusals.baseline_gaps(release), {}
    for values in Run.objects.filter(release=release, state=State.RANKED).order_by("pk").values_list(*_FIELDS.values()):
        row: dict[str, Any] = dict(zip(_FIELDS, values, strict=True))
        run, frozen = row["id"], row.pop("frozen") or {}
        is_latest = frozen.pop("is_latest", None) if is_frozen else on_board.get(run)
        if is_latest is None or not (is_latest or every_version):
            continue
        failed = refusals.failed_tests(row.pop("integrity"), row.pop("gap"), baselines)
        visibility, is_hidden = row.pop("visibility"), row.pop("hidden")
        seen = seen_by(row.pop("trained_on"), row.pop("not_trained_on"), manifest, is_baseline=row["owner"] is None)
        row |= seen._asdict() | {
            "kind": KINDS[row["kind"]],
            "calibrated": row.pop("scale") == "raw",
            "size": _size(row["parameters"]),
            "licence": row["licence"] or UNKNOWN,
            "attempts": attempts.under_its_name(run),
            "owner_attempts": attempts.under_every_name(run),
            "refusals": [] if row["overruled"] else failed,
            "overruled": bool(row["overruled"] and failed),
            "removed": "" if visibility == Visibility.PUBLIC else "withdrawn",
        }
        if is_frozen:
            row |= frozen
        if is_hidden:
            row |= {"removed": "hidden", "name": "Removed by staff", "owner": None, "team": None, "flag": ""}
        entries[run] = Entry(**row)
    return entries


def freeze(release: Release) -> None:
    """Record the rows of a release that is about to retire."""
    latest, everyone = (roster.__wrapped__(release.pk, every_version, "") for every_version in (False, True))
    release.runs.update(frozen_row=None)
    rows = (
        Run(pk=run, frozen_row={"is_latest": run in latest} | {name: getattr(entry, name) for name in _FROZEN})
        for run, entry in everyone.items()
    )
    Run.objects.bulk_update(rows, ["frozen_row"], batch_size=200)


def _size(parameters: int | None) -> str:
    return UNKNOWN if parameters is None else [name for name, (_, least) in SIZES.items() if parameters >= least][-1]
