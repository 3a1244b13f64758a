"""What may be told of a release's audit, wherever its figures go."""

from typing import NamedTuple

from leaderboard.releases.models import Release


class AuditOutcome(NamedTuple):
    """Whether a release `passed`, what it failed on, and the `waiver` under which it was published all the same."""

    passed: bool
    failures: list[str]
    waiver: str

    @property
    def warning(self) -> str:
        """The outcome in words, or nothing if it passed."""
        if self.passed:
            return ""
        reason = [f"It was published for this reason: {self.waiver}"] if self.waiver else []
        return " ".join(["This release failed its audit.", *self.failures, *reason])


def audit_of(release: Release) -> AuditOutcome:
    """Return a release's outcome. A blind task's failures quote hidden text's figures, so they wait for its reveal."""
    crossings = release.crossings or []
    failures = crossings if release.awaits_reveal else [*release.audit.failures, *crossings]
    passed = not (release.audit.failures or crossings)
    return AuditOutcome(passed, failures, waiver="" if passed else release.waiver)
