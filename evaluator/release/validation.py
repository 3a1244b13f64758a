"""Checking a release that may have been built elsewhere, before anything relies on its shape."""

import pyarrow as pa
import pyarrow.parquet as pq

from evaluator.errors import InputError
from evaluator.release import slices
from evaluator.release.folder import HIDDEN, PUBLIC, SCHEMA, Release


def check_shape(release: Release) -> None:
    """Raise unless the release has a ranked suite and both tables, with the right columns."""
    if not release.ranked_suites:
        raise InputError("The release has no ranked suite.")
    for name in (PUBLIC, HIDDEN):
        try:
            schema = pq.read_schema(release.folder / name)
        except (OSError, pa.ArrowException):
            raise InputError(f"The release has no readable {name}.") from None
        if not schema.equals(SCHEMA):
            raise InputError(f"The release's {name} must have the columns {', '.join(SCHEMA.names)}.")


def small_slices(release: Release) -> list[str]:
    """Describe each slice that has too few hidden groups to report.

    A release cannot be published with any.
    """
    hidden = release.split("test", texts=False)
    problems = []
    for slice_, reference in release.slices():
        counts = slices.group_counts(hidden, slices.rows_of(slice_, hidden, reference))
        is_ranked = slice_.suite in release.ranked_suites  # a diagnostic suite may lack a class altogether
        smaller_class = min(counts) if is_ranked else min(filter(None, counts), default=0)
        if smaller_class < slices.MIN_GROUPS:
            problems.append(
                f"Suite {slice_.key} has one class from only {smaller_class} hidden groups, "
                f"and needs {slices.MIN_GROUPS}. Add more texts, or leave the suite out."
            )
    return problems
