"""Handing a release's test texts to entrants, after which no release can count them as hidden."""

from typing import NamedTuple

from django.utils import timezone

from evaluator.errors import InputError
from evaluator.release import crossing
from evaluator.release.handout import copy_shortcuts
from leaderboard.accounts.models import User
from leaderboard.releases import files
from leaderboard.releases.models import HiddenTextView, Release
from leaderboard.workflows import admission, publishing

# The AUROC above which an organiser is told that copies give a suite's labels away.
MAX_COPY_AUROC = 0.55


class Spoiled(NamedTuple):
    """Another published release that hides some of the texts, and where it has them."""

    release: Release
    overlap: crossing.Overlap

    @property
    def forbids(self) -> bool:
        """Whether handing them out would give away a reserve that is still in use."""
        return bool(self.overlap.reserve_texts) and not self.release.retired_at


def spoiled_by(release: Release) -> list[Spoiled]:
    """List the other published releases whose hidden texts, or near copies, are among a release's test texts."""
    handed_out = files.fetch(release)
    others = Release.public().exclude(pk=release.pk)
    overlaps = (Spoiled(other, crossing.overlap_with_handout(files.fetch(other), handed_out)) for other in others)
    return [spoiled for spoiled in overlaps if spoiled.overlap.suites]


def telling_copies(release: Release) -> dict[str, float]:
    """Return the ranked suites whose labels an entrant could guess by counting copies, with the AUROC of that."""
    return {suite: auroc for suite, auroc in copy_shortcuts(files.fetch(release)).items() if auroc > MAX_COPY_AUROC}


def check_can_hand_out(release: Release) -> None:
    """Refuse any release but a shared task. The current board's entries are carried on, and a file cannot be."""
    if release.phase not in ("upcoming", "open"):
        raise InputError("Only a shared task that is published, and has not closed, can hand out its texts.")
    if release.handed_out_at:
        raise InputError(f"The test texts of {release} have been handed out already.")


def check_may_download(user: User, release: Release) -> None:
    """Refuse a handout until the task has opened and the user has accepted its rules."""
    if release.phase == "upcoming":
        raise InputError(f"The texts can be downloaded once {release} opens, at {release.opens_at:%Y-%m-%d %H:%M} UTC.")
    if admission.must_accept_rules(user, release):
        raise InputError(admission.ask_to_accept(release))


def check_takes_predictions(release: Release) -> None:
    if not release.handed_out_at:
        raise InputError(f"{release} has not handed out its texts, so it takes no prediction files.")


def hand_out(release: Release, user: User, *, may_spoil_others: bool = False) -> None:
    """Let entrants download a release's test texts and send prediction files. It cannot be undone."""
    states = publishing.current_states()
    release.refresh_from_db()
    check_can_hand_out(release)
    spoiled = spoiled_by(release)
    if reserved := [each.release.name for each in spoiled if each.forbids]:
        raise InputError(f"Some of these texts are in the reserve of {', '.join(reserved)}, which is never handed out.")
    if (live := [each.release.name for each in spoiled if not each.release.retired_at]) and not may_spoil_others:
        raise InputError(f"Some of these texts are hidden in {', '.join(live)} too. Confirm that they may be spoiled.")
    with publishing.changing(states):
        Release.objects.filter(pk=release.pk).update(
            handed_out_at=timezone.now(), handed_out_suites=[suite.name for suite in release.suites]
        )
        for other, overlap in spoiled:
            other.refresh_from_db()
            suites = sorted({*other.handed_out_suites, *overlap.suites})
            Release.objects.filter(pk=other.pk).update(handed_out_suites=suites, crossings=None)
        Release.objects.filter(published_at=None).update(crossings=None)  # a worker compares them again
        HiddenTextView.objects.create(user=user, what=f"the test texts of {release}, by handing them out to entrants")
    release.refresh_from_db()
