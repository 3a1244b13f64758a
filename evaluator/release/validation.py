"""Checking a release that may have been built elsewhere, before anything relies on its shape."""

import pyarrow as pa
import pyarrow.parquet as pq

from evaluator.errors import InputError
from evaluator.release import slices
from evaluator.release.folder import HIDDEN, LATER_COLUMNS, PUBLIC, SCHEMA, Release


def check_shape(release: Release) -> None:
    """Raise unless the release has both tables with the right columns, and a ranked suite if it has machine text."""
    if not release.ranked_suites and not release.manifest.is_human_only:
        raise InputError("The release has no ranked suite.")
    columns = [column for column in SCHEMA if release.manifest.format > 1 or column.name not in LATER_COLUMNS]
    expected = pa.schema(columns)
    for name in (PUBLIC, HIDDEN):
        try:
            schema = pq.read_schema(release.folder / name)
        except (OSError, pa.ArrowException):
            raise InputError(f"The release has no readable {name}.") from None
        if not schema.equals(expected):
            raise InputError(f"The release's {name} must have the columns {', '.join(expected.names)}.")


def small_slices(release: Release) -> list[str]:
    """Describe each slice that has too few hidden groups to report.

    A release cannot be published with any.
    """
    hidden = release.split("test", texts=False)
    problems = []
    for slice_, reference in release.slices():
        rows = slices.rows_of(slice_, hidden, reference)
        counts = slices.group_counts(hidden, rows)
        is_ranked = slice_.suite in release.ranked_suites  # a diagnostic suite may lack a class altogether
        smaller_class = min(counts) if is_ranked else min(filter(None, counts), default=0)
        if smaller_class < slices.MIN_GROUPS:
            remedy = "Add more texts, or leave the suite out."
            if len(rows) >= slices.MANY_TEXTS_PER_GROUP * max(counts) > 0:
                remedy = f"Its {len(rows):,} hidden texts share so few questions, or values of `group`."
            problems.append(
                f"Suite {slice_.key} has one class from only {smaller_class} hidden groups, "
                f"and needs {slices.MIN_GROUPS}. {remedy}"
            )
    return problems
