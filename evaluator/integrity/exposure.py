"""The exposure test: whether a detector is far better on text that it could have memorised than on other text."""

from collections.abc import Iterable, Mapping

from evaluator.metrics.bootstrap import Estimate, Interval
from evaluator.metrics.names import HIDDEN_DECIMALS
from evaluator.release.exposure import protected_suites
from evaluator.release.folder import Release

# Suites differ in difficulty, and not alike for every detector. This much AUROC allows for that.
MARGIN = 0.1


def protected_gap(release: Release, estimates: Mapping[str, Estimate]) -> Interval | None:
    """Return the mean AUROC on the other ranked suites, less that on the protected ones.

    It is None unless the release has both kinds.
    """
    protected = protected_suites(release.manifest)
    others = [suite for suite in release.ranked_suites if suite not in protected]
    if not (protected and others):
        return None
    on_others = Estimate.mean([estimates[suite] for suite in others])
    on_protected = Estimate.mean([estimates[suite] for suite in protected])
    return on_others.minus(on_protected).summary(HIDDEN_DECIMALS)["auroc"]


def is_far_beyond(gap: Interval | None, baselines: Iterable[Interval]) -> bool:
    """Return whether a gap's whole interval is more than the margin above the largest of the baselines' gaps."""
    values = [baseline["value"] for baseline in baselines]
    if not values or gap is None or gap["low"] is None:
        return False
    return gap["low"] > max(0, *values) + MARGIN
