"""How many sets of figures one account may get from a release's hidden text."""

from evaluator.release.manifest import Manifest
from evaluator.release.roles import overall_suites

# Each run's figures tell a blind entrant about as much as a few labels would, so the quota grows with the release.
GROUPS_PER_SUBMISSION = 250
MIN_PER_WEEK, MAX_PER_WEEK = 2, 50


def submissions_per_week(manifest: Manifest) -> int:
    """Return the weekly quota, which is one submission for so many hidden groups.

    Groups are counted as the overall AUROC counts them: a small suite weighs as much as a large one.
    """
    sizes = [min(filter(None, suite.groups["test"].values()), default=1) for suite in overall_suites(manifest)]
    effective_size = len(sizes) ** 2 / sum(1 / size for size in sizes)
    return min(max(int(effective_size / GROUPS_PER_SUBMISSION), MIN_PER_WEEK), MAX_PER_WEEK)
