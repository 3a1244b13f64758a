"""A release on disk: manifest.json, public.parquet and hidden.parquet."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import ValidationError

from detectors.examples import Labelled
from evaluator.data.dataset import Dataset, Slice
from evaluator.data.facets import LENGTHS, STORED_FACETS, length_bins
from evaluator.errors import InputError
from evaluator.records import explain
from evaluator.release import exposure
from evaluator.release.manifest import FORMAT, READABLE_FORMATS, Manifest, SplitName, SuiteCard
from evaluator.release.slices import MIN_GROUPS_FOR_LENGTHS, is_large_enough, rows_of

MANIFEST, PUBLIC, HIDDEN = "manifest.json", "public.parquet", "hidden.parquet"
# The splits that figures and counts are published of. The reserve is hidden too, and nothing is published of it.
SPLITS: tuple[SplitName, ...] = ("train", "dev", "test")
RESERVE = "reserve"
PUBLIC_SPLITS, HIDDEN_SPLITS = ("train", "dev"), ("test", RESERVE)
SCHEMA = pa.schema(
    (name, pa.int8() if name == "label" else pa.string())
    for name in (
        "id",
        "text",
        "label",
        "suite",
        "split",
        "group",
        "anchor",
        "source",
        "source_id",
        "question",
        *STORED_FACETS,
    )
)
# The columns that format 1 lacks. They read as empty.
LATER_COLUMNS = ("source_id", "question", "language")


@dataclass(frozen=True)
class Release:
    """A release's folder with its manifest.

    A copy that leaves out hidden.parquet is a release too: it is what researchers get. One that
    `is_handed_out` has given its test texts to entrants, which only its deployment knows.
    """

    folder: Path
    manifest: Manifest
    is_handed_out: bool = False

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Open a release, checking its files against the manifest."""
        try:
            stored = json.loads((folder / MANIFEST).read_bytes())
            version = stored["format"]
            hashes = {name: stored["files"][name] for name in (PUBLIC, HIDDEN)}
        except OSError:
            raise InputError(f"{folder} is not a release: it has no readable {MANIFEST}.") from None
        except (ValueError, LookupError, TypeError, RecursionError):
            raise InputError(f"{folder / MANIFEST} is not a release's manifest.") from None
        if version not in READABLE_FORMATS:
            raise InputError(
                f"{folder} has release format {version!r:.20}, and this Detectboard reads formats 1 to {FORMAT}."
            )
        if not (folder / PUBLIC).is_file():
            raise InputError(f"{folder} has no {PUBLIC}.")
        for name, expected in hashes.items():
            if (folder / name).exists() and file_hash(folder / name) != expected:
                raise InputError(f"{folder / name} does not match the hash in its manifest. Build the release again.")
        try:
            return cls(folder, Manifest.model_validate(stored, strict=True))
        except ValidationError as error:
            raise InputError(f"The release's {MANIFEST} is not valid: {explain(error)}.") from None

    @property
    def has_hidden(self) -> bool:
        return (self.folder / HIDDEN).exists()

    @property
    def keeps_reserve(self) -> bool:
        return self.manifest.format >= 2

    @property
    def suites(self) -> list[SuiteCard]:
        return self.manifest.suites

    @property
    def ranked_suites(self) -> list[str]:
        return [suite.name for suite in self.manifest.ranked_suites]

    @property
    def checked_suites(self) -> list[str]:
        """The suites whose dev texts detectors get. Code can print those, so sealed ones are spared if possible."""
        return exposure.unsealed_suites(self.manifest) or self.ranked_suites

    @property
    def seed(self) -> int:
        """The seed of the bootstrap, which gives every detector on this release the same draws."""
        return int(self.manifest.files[HIDDEN][:16], 16)

    def slices(self) -> Iterator[tuple[Slice, str]]:
        """Yield every slice that the manifest lists, each with its suite's reference attack."""
        for suite in self.suites:
            yield Slice(suite.name), suite.reference
            for card in suite.slices:
                yield Slice(suite.name, card.facet, card.value), suite.reference

    def rows_by_slice(self, dataset: Dataset) -> dict[Slice, np.ndarray]:
        """Return the rows of every slice that has any, those by length included. The dataset caches them."""
        if not dataset.rows_by_slice:
            dataset.columns["length"] = length_bins(dataset.texts)
            for suite in self.suites:
                for slice_ in self._slices_of(suite, dataset):
                    rows = rows_of(slice_, dataset, suite.reference)
                    if len(rows):
                        dataset.rows_by_slice[slice_] = rows
        return dataset.rows_by_slice

    def _slices_of(self, suite: SuiteCard, dataset: Dataset) -> Iterator[Slice]:
        """Yield the suite itself, the slices that the manifest lists, and those by length that are large enough."""
        yield Slice(suite.name)
        for card in suite.slices:
            yield Slice(suite.name, card.facet, card.value)
        if self._is_cut_by_length(suite):
            for value in LENGTHS:
                by_length = Slice(suite.name, "length", value)
                if is_large_enough(by_length, dataset, suite.reference):
                    yield by_length

    def _is_cut_by_length(self, suite: SuiteCard) -> bool:
        """Return whether a suite is reported by length.

        A detector can see lengths, so in a small ranked suite these slices would multiply what a run reveals.
        """
        is_large = min(suite.groups["test"].values()) >= MIN_GROUPS_FOR_LENGTHS
        return is_large or not suite.ranked or not self.keeps_reserve

    def table(self, split: str, columns: Sequence[str] = SCHEMA.names) -> pa.Table:
        """Read some columns of one split."""
        return _read_table(self.folder, split, columns)

    def split(self, *names: str, texts: bool = True) -> Dataset:
        """Read some splits as one dataset. Without `texts`, its list of texts is empty, which saves memory."""
        return read_splits(self.folder, names, with_texts=texts)

    def examples(self, split: str) -> tuple[list[str], np.ndarray]:
        """Return the distinct texts and labels of a public split that detectors are checked and calibrated on."""
        texts, labels, _ = self.labelled(split, _in_suites(self.checked_suites))
        return texts, np.array(labels, dtype=np.int8)

    def labelled(self, split: str, where: pc.Expression | None = None) -> Labelled:
        """Return a split's distinct texts: those of the ranked suites, unless `where` picks others."""
        if where is None:
            where = _in_suites(self.ranked_suites)
        table = self.table(split).filter(where)
        texts, labels, groups = (table[name].to_pylist() for name in ("text", "label", "group"))
        row_of_text = {text: row for row, text in enumerate(texts)}
        return Labelled(texts, labels, groups).take(list(row_of_text.values()))

    def group_hashes(self, *splits: str) -> set[str]:
        """Return every hash by which the groups in these splits are known, in this release or another."""
        tables = [self.table(split, ["group", "anchor"]) for split in splits]
        return {value for table in tables for column in table.columns for value in column.unique().to_pylist()}


def read_splits(folder: Path, names: Sequence[str], *, with_texts: bool) -> Dataset:
    """Read some splits from a release's tables. It needs no manifest, so a build can use it to write one."""
    selectors = ["suite", "split", *STORED_FACETS]
    table = pa.concat_tables(_read_table(folder, name, ["label", "group", *selectors]) for name in names)
    texts = []
    if with_texts:
        for name in names:
            texts += _read_table(folder, name, ["text"])["text"].to_pylist()
    columns = {name: _interned(table[name]) for name in selectors}
    return Dataset(texts, table["label"].to_numpy(), table["group"].to_pylist(), columns)


def _in_suites(names: list[str]) -> pc.Expression:
    return pc.field("suite").isin(pa.array(names, pa.string()))  # an empty list has no type of its own


def _read_table(folder: Path, split: str, columns: Sequence[str]) -> pa.Table:
    is_hidden = split in HIDDEN_SPLITS
    if is_hidden and not (folder / HIDDEN).exists():
        raise InputError(f"{folder} has no {HIDDEN}, so its {split} split is not here.")
    file = folder / (HIDDEN if is_hidden else PUBLIC)
    table = pq.read_table(file, columns=list(columns), filters=[("split", "=", split)], schema=SCHEMA)
    for name in set(columns).intersection(LATER_COLUMNS):
        table = table.set_column(columns.index(name), name, table[name].fill_null(""))
    return table


def _interned(column: pa.ChunkedArray) -> np.ndarray:
    """Convert a column of few distinct strings to an array that holds each of them in memory once."""
    values = column.unique()
    return np.array(values.to_pylist(), dtype=object)[pc.index_in(column, values).to_numpy()]


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
