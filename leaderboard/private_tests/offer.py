"""Which of the board's entries a private test may run."""

from django.db.models import Q, QuerySet

from detectors.registry import BUILTINS
from leaderboard.releases.models import Release
from leaderboard.results import ranking
from leaderboard.results.roster import Entry
from leaderboard.submissions.models import Run, Runs

_OFFLINE_BUILTINS = [name for name, builtin in BUILTINS.items() if not builtin.is_endpoint]
_WEIGHTS = ("classifier", "trained")
# None of these sends a text anywhere. Weights on the Hub are anyone's to run, and an upload or code is its owner's.
_MAY_RUN = (
    Q(submission__builtin__in=_OFFLINE_BUILTINS)
    | Q(submission__spec__kind__in=_WEIGHTS, submission__upload="")
    | Q(submission__spec__kind__in=(*_WEIGHTS, "code"), submission__allows_private_tests=True)
)


def runnable() -> QuerySet[Run]:
    """Return the public runs, on any release, whose detectors may be run on a user's texts."""
    runs: Runs = Run.objects.listed()
    return runs.filter(_MAY_RUN)


def offered() -> list[Entry]:
    """Return the entries of the current board that a new test may choose from, the best first."""
    release = Release.current()
    if release is None:
        return []
    ids = set(runnable().filter(release=release).values_list("pk", flat=True))
    return [entry for entry in ranking.board(release) if entry.id in ids]


def distinct_name(entry: Entry, among: list[Entry]) -> str:
    """Return an entry's name, with its number if another has the same."""
    is_shared = sum(other.name.casefold() == entry.name.casefold() for other in among) > 1
    return f"{entry.name} (entry {entry.id})" if is_shared else entry.name
