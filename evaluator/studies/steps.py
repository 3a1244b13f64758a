"""A study's steps: each baseline trained on each ranked suite, and then the embeddings."""

from collections.abc import Sequence

EMBEDDINGS = "embeddings"


def steps(ranked_suites: Sequence[str], baselines: Sequence[str]) -> list[str]:
    """List the steps in order. A baseline's is named `baseline/suite`."""
    return [*(f"{name}/{suite}" for name in baselines for suite in ranked_suites), EMBEDDINGS]
