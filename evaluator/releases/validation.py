"""Checking a release that may have been built elsewhere, before anything relies on its shape."""

from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, Field, ValidationError

from evaluator.errors import InputError
from evaluator.releases import slices
from evaluator.releases.folder import HIDDEN, MANIFEST, PUBLIC, SCHEMA, Release
from evaluator.releases.recipe import Name, Title, explain

Counts = dict[Literal["train", "dev", "test"], dict[Literal["human", "machine"], int]]
Exposure = Literal["public-source", "fresh"]


class SliceCard(BaseModel):
    facet: Literal["domain", "generator", "attack"]
    value: str


class SuiteCard(BaseModel):
    name: Name
    title: Title
    description: str
    ranked: bool
    sources: list[Name]
    reference: str
    exposure: dict[Literal["human", "machine"], Exposure]
    texts: Counts
    groups: Counts
    slices: list[SliceCard]
    dropped: dict[str, int]


class SourceCard(BaseModel):
    name: Name
    licence: str
    credit: str
    redistribute: bool
    exposure: Exposure
    sealed: bool = False
    datasets: list[str] = []
    revisions: dict[str, str]
    kept: int
    dropped: dict[str, int]


class Manifest(BaseModel):
    name: Name
    title: Title
    description: str
    demo: bool
    held_out: list[str]
    key_fingerprint: str
    sources: list[SourceCard]
    suites: list[SuiteCard] = Field(min_length=1)


def check_shape(release: Release) -> None:
    try:
        Manifest.model_validate(release.manifest, strict=True)
    except ValidationError as error:
        raise InputError(f"The release's {MANIFEST} is not valid: {explain(error)}.") from None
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
    """What the release would report on too few hidden groups. It cannot be published with any."""
    hidden, problems = release.split("test", texts=False), []
    for part, reference in release.slices():
        counts = slices.group_counts(hidden, slices.rows_of(part, hidden, reference))
        fewest = min(counts) if part.suite in release.ranked_suites else min(filter(None, counts), default=0)
        if fewest < slices.FEWEST_GROUPS:
            problems.append(
                f"Suite {part.key} has one class from only {fewest} hidden groups, and needs {slices.FEWEST_GROUPS}. "
                "Add more texts, or leave the suite out."
            )
    return problems
