"""Who is on a release's board, apart from their figures."""

from functools import lru_cache
from typing import Literal, NamedTuple

from evaluator.metrics.bootstrap import Summary
from evaluator.metrics.operating import Details
from leaderboard.releases.models import Release
from leaderboard.results import refusals
from leaderboard.results.naming import Identity, distinct_names
from leaderboard.results.versions import Attempts
from leaderboard.submissions.models import KINDS, Run, State, Visibility
from leaderboard.submissions.training_data import TrainingOverlap, training_overlap

# Each size's label and its fewest parameters.
SIZES = {
    "tiny": ("Under 10M", 0),
    "small": ("10M to 200M", 10**7),
    "medium": ("200M to 1B", 2 * 10**8),
    "large": ("Over 1B", 10**9),
}
UNKNOWN = "unknown"


class Entry(NamedTuple):
    """One row of a board. `id` is the run's.

    `label` is its name, with its owner or version if another entry on the board has that name too.
    `rank` is None where the metric that orders the board is undefined, and for an entry with `refusals`. `removed`
    marks a row that is there only because its board is frozen. The API's `Entry` schema describes the other fields.
    """

    id: int
    submission: int
    name: str
    label: str
    version: int
    owner: str | None
    team: str | None
    kind: str
    family: str
    licence: str
    languages: list[str]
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
    details: Details | None = None
    rank: int | None = None
    rank_range: list[int] | None = None
    previous_rank: int | None = None


# The name by which `roster` reads each column of a run.
_FIELDS = {
    "id": "pk",
    "submission": "submission_id",
    "name": "submission__name",
    "owner": "submission__owner__username",
    "team": "submission__team__name",
    "kind": "submission__spec__kind",
    "family": "submission__family",
    "licence": "submission__licence",
    "languages": "submission__languages",
    "trained_languages": "provenance__training__languages",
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
# The fields of a row that could still change, and so are recorded when its release retires.
_FROZEN_FIELDS = (
    "name",
    "team",
    "family",
    "licence",
    "languages",
    "version",
    "attempts",
    "owner_attempts",
    *TrainingOverlap._fields,
)


@lru_cache(maxsize=4)
def roster(release: int, every_version: bool, cache_version: str) -> dict[int, Entry]:
    """Return a board's entries by run, without figures or ranks: each detector's latest version, or every version.

    Those that are refused a rank are here too. `cache_version` makes the cached answer lapse when anything changes.
    """
    attempts = Attempts(Release.objects.get(pk=release))
    is_frozen = attempts.release.retired_at is not None
    on_board = attempts.on_board()
    baseline_gaps = refusals.baseline_gaps(release)
    runs = Run.objects.filter(release=release, state=State.RANKED).order_by("pk")
    rows = {}
    for values in runs.values_list(*_FIELDS.values()):
        row = dict(zip(_FIELDS, values, strict=True))
        run = row["id"]
        frozen = row.pop("frozen") or {}
        is_latest = frozen.pop("is_latest", None) if is_frozen else on_board.get(run)
        if is_latest is None or not (is_latest or every_version):
            continue
        failed = refusals.failed_tests(row.pop("integrity"), row.pop("gap"), baseline_gaps)
        overlap = training_overlap(
            row.pop("trained_on"),
            row.pop("not_trained_on"),
            attempts.release.manifest,
            is_baseline=row["owner"] is None,
        )
        row |= overlap._asdict()
        row.update(
            kind=KINDS[row["kind"]],
            calibrated=row.pop("scale") == "raw",
            size=_size(row["parameters"]),
            licence=row["licence"] or UNKNOWN,
            languages=row.pop("trained_languages") or row["languages"],
            version=attempts.version(run),
            attempts=attempts.under_its_name(run),
            owner_attempts=attempts.under_every_name(run),
            refusals=[] if row["overruled"] else failed,
            overruled=bool(row["overruled"] and failed),
            removed="" if row.pop("visibility") == Visibility.PUBLIC else "withdrawn",
        )
        if is_frozen:
            row |= frozen
        if row.pop("hidden"):
            row.update(removed="hidden", name="Removed by staff", owner=None, team=None, flag="")
        rows[run] = row
    labels = distinct_names(
        Identity(run, row["name"], row["team"] or row["owner"], row["version"])
        for run, row in rows.items()
        if row["removed"] != "hidden"
    )
    return {run: Entry(**row, label=labels.get(run, row["name"])) for run, row in rows.items()}


def freeze(release: Release) -> None:
    """Record the rows of a release that is about to retire."""
    uncached_roster = roster.__wrapped__
    latest = uncached_roster(release.pk, every_version=False, cache_version="")
    everyone = uncached_roster(release.pk, every_version=True, cache_version="")
    release.runs.update(frozen_row=None)
    rows = (
        Run(pk=run, frozen_row={"is_latest": run in latest} | {name: getattr(entry, name) for name in _FROZEN_FIELDS})
        for run, entry in everyone.items()
    )
    Run.objects.bulk_update(rows, ["frozen_row"], batch_size=200)


def _size(parameters: int | None) -> str:
    """Return the key in `SIZES` of a model with so many parameters."""
    if parameters is None:
        return UNKNOWN
    reached = [name for name, (_, fewest) in SIZES.items() if parameters >= fewest]
    return reached[-1]
