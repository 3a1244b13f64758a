"""Why a scored run has no rank."""

from evaluator.integrity.exposure import is_far_beyond
from evaluator.integrity.outcomes import REASONS, Outcomes
from evaluator.metrics.bootstrap import Interval
from leaderboard.submissions.models import Run, State

# These read no text, so their gaps say nothing of how the suites differ.
BLIND_BASELINES = ("random", "majority")


def baseline_gaps(release: int) -> list[Interval]:
    """Return each baseline's gap in AUROC between the public suites and the protected ones.

    Baselines may finish after an entry does, so entries are set against them whenever a board is worked out.
    """
    baselines = Run.objects.filter(release=release, state__in=[State.RANKED, State.HELD], submission__owner=None)
    gaps = baselines.exclude(submission__builtin__in=BLIND_BASELINES).values_list("findings__protected_gap", flat=True)
    return [gap for gap in gaps if gap]


def failed_tests(integrity: Outcomes, gap: Interval | None, baselines: list[Interval]) -> list[str]:
    """Return the reason for each test that was failed, whether or not staff have overruled it."""
    failed = {test for test, outcome in integrity.by_test().items() if not outcome.passed}
    if is_far_beyond(gap, baselines):
        failed.add("exposure")
    return [reason for test, reason in REASONS.items() if test in failed]


def failed_tests_of(run: Run) -> list[str]:
    """Return the reason for each test of integrity that a ranked run failed."""
    assert run.findings is not None
    return failed_tests(run.integrity, run.findings.protected_gap, baseline_gaps(run.release_id))
