"""A study's steps: each baseline trained on each ranked suite that has train texts, and then the embeddings."""

from collections.abc import Sequence

EMBEDDINGS = "embeddings"


def steps(training_suites: Sequence[str], baselines: Sequence[str]) -> list[str]:
    """List the steps in order. A baseline's is named `baseline/suite`."""
    if not training_suites:
        return []
    return [*(f"{name}/{suite}" for name in baselines for suite in training_suites), EMBEDDINGS]
