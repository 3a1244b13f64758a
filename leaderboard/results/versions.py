"""Which version of each detector stands on a board, and how many attempts are behind it."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import Q

from leaderboard.releases.models import Release
from leaderboard.results.finals import final_runs
from leaderboard.submissions.models import Run, Runs, State, Visibility

# A detector is the entries of one name from one team, or from one user alone.
Detector = tuple[int | None, int | None, str]


# The columns of a run that make an `Attempt`, in its order.
_FIELDS = (
    "pk",
    "release",
    "state",
    "submission",
    "submission__owner",
    "submission__team",
    "submission__name",
    "submission__visibility",
    "submission__hidden_because",
    "submission__taken_down",
    "release__is_task",
)


class Attempt(NamedTuple):
    """A run that has met hidden text."""

    run: int
    release: int
    state: str
    submission: int
    owner: int | None
    team: int | None
    name: str
    visibility: str
    hidden_because: str
    taken_down: bool
    is_in_task: bool

    @property
    def detector(self) -> Detector:
        return self.team, None if self.team else self.owner, self.name.casefold()

    @property
    def is_published(self) -> bool:
        return self.state == State.RANKED and self.visibility == Visibility.PUBLIC


class Attempts:
    """The attempts on a release, and on those before it, which hold many of the same hidden texts."""

    def __init__(self, release: Release) -> None:
        rows = _attempted_runs(release).values_list(*_FIELDS)
        self.release = release
        self.on_any_release = [Attempt(*row) for row in rows]
        self.on_this_release = {
            attempt.run: attempt for attempt in self.on_any_release if attempt.release == release.pk
        }
        self._by_detector = defaultdict[Detector, list[int]](list)
        for attempt in sorted(self.on_this_release.values(), key=lambda attempt: (attempt.submission, attempt.run)):
            self._by_detector[attempt.detector].append(attempt.run)
        self._by_owner = defaultdict[int | None, set[int]](set)
        self._by_team = defaultdict[int | None, set[int]](set)
        for attempt in self.on_any_release:
            if not attempt.owner:
                continue
            self._by_owner[attempt.owner].add(attempt.submission)
            if attempt.team:
                self._by_team[attempt.team].add(attempt.submission)

    def under_its_name(self, run: int) -> int:
        """Count the attempts on this release by the run's detector."""
        return len(self._by_detector[self.on_this_release[run].detector])

    def version(self, run: int) -> int:
        """Return which of its detector's attempts on this release the run is, from 1."""
        return self._by_detector[self.on_this_release[run].detector].index(run) + 1

    def under_every_name(self, run: int) -> int:
        """Count the submissions of its submitter and its team, on this release or an earlier one. A baseline has 0."""
        attempt = self.on_this_release[run]
        of_owner, of_team = self._by_owner[attempt.owner], self._by_team[attempt.team]
        return len(of_owner) + len(of_team) - len(of_owner & of_team)

    def on_board(self) -> dict[int, bool]:
        """Return the runs that have a row, each with whether it is its detector's latest version.

        The latest stands rather than the best, so that trying many variants does not pay. One that has been taken down
        or hidden is still the latest, and so is one that ranked on an earlier release and not yet on this.
        In a shared task, it is each entrant's final entry that stands, beside the baselines.
        """
        shown = [each for each in self.on_this_release.values() if each.is_published and not each.hidden_because]
        if self.release.is_task:
            finals = final_runs(self.release, [State.RANKED])
            return {attempt.run: attempt.run in finals or attempt.owner is None for attempt in shown}
        latest = defaultdict[Detector, int](int)
        for attempt in self.on_any_release:
            if (attempt.is_published or attempt.taken_down) and not attempt.is_in_task:
                latest[attempt.detector] = max(latest[attempt.detector], attempt.submission)
        return {attempt.run: attempt.submission == latest[attempt.detector] for attempt in shown}


def _attempted_runs(release: Release) -> Runs:
    """Return the runs that met hidden text on a release or on an earlier one. A draft has only its own."""
    runs = Run.objects.filter(attempted=True)
    if release.is_draft:
        return runs.filter(release=release)
    if release.is_current:
        return runs.exclude(release__published_at=None)
    return runs.filter(Q(release=release) | Q(release__published_at__lt=release.published_at))
