"""A release on disk: manifest.json, public.parquet and hidden.parquet."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from detectors.examples import Labelled
from evaluator.errors import InputError
from evaluator.releases import exposure
from evaluator.releases.slices import (
    FACETS,
    FEWEST_GROUPS_FOR_LENGTHS,
    LENGTHS,
    Slice,
    is_large_enough,
    length_bins,
    rows_of,
)

# Format 2 adds the reserve, and lets a source be sealed and name its data sets.
FORMAT, READABLE_FORMATS = 2, (1, 2)
MANIFEST, PUBLIC, HIDDEN = "manifest.json", "public.parquet", "hidden.parquet"
# The splits that figures and counts are published of. The reserve is hidden too, and nothing is published of it.
SPLITS, RESERVE = ("train", "dev", "test"), "reserve"
PUBLIC_SPLITS, HIDDEN_SPLITS = ("train", "dev"), ("test", RESERVE)
SCHEMA = pa.schema(
    (name, pa.int8() if name == "label" else pa.string())
    for name in ("id", "text", "label", "suite", "split", "group", "anchor", "source", "domain", "generator", "attack")
)


@dataclass(frozen=True)
class Split:
    """`columns` holds what rows are selected by: their suite, their split and the facets."""

    texts: list[str]
    labels: np.ndarray
    groups: list[str]
    columns: dict[str, np.ndarray]
    rows_by_slice: dict[Slice, np.ndarray] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Release:
    """A copy that leaves out hidden.parquet is a release too: it is what researchers get."""

    folder: Path
    manifest: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Open a release, checking its files against the manifest."""
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            version, hashes = manifest["format"], {name: manifest["files"][name] for name in (PUBLIC, HIDDEN)}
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
        return cls(folder, manifest)

    @property
    def has_hidden(self) -> bool:
        return (self.folder / HIDDEN).exists()

    @property
    def keeps_reserve(self) -> bool:
        return self.manifest["format"] >= 2

    @property
    def suites(self) -> list[dict[str, Any]]:
        return self.manifest["suites"]

    @property
    def ranked_suites(self) -> list[str]:
        return [suite["name"] for suite in self.suites if suite["ranked"]]

    @property
    def checked_suites(self) -> list[str]:
        """The suites whose dev texts detectors get. Code can print those, so sealed ones are spared if possible."""
        return exposure.unsealed_suites(self.manifest) or self.ranked_suites

    @property
    def seed(self) -> int:
        """Fixes the bootstrap's draws for every detector on this release."""
        return int(self.manifest["files"][HIDDEN][:16], 16)

    def slices(self) -> Iterator[tuple[Slice, str]]:
        """Every slice that the manifest lists, each with its suite's reference attack."""
        for suite in self.suites:
            yield Slice(suite["name"]), suite["reference"]
            for facet in suite["slices"]:
                yield Slice(suite["name"], **facet), suite["reference"]

    def rows_by_slice(self, split: Split) -> dict[Slice, np.ndarray]:
        """The rows of every slice that has any, those by length included. They are found once for each split."""
        if not split.rows_by_slice:
            split.columns["length"] = length_bins(split.texts)
            for suite in self.suites:
                name, reference = suite["name"], suite["reference"]
                lengths = [Slice(name, "length", value) for value in LENGTHS if self._is_cut_by_length(suite)]
                lengths = [part for part in lengths if is_large_enough(part, split, reference)]
                for part in (Slice(name), *(Slice(name, **facet) for facet in suite["slices"]), *lengths):
                    if len(rows := rows_of(part, split, reference)):
                        split.rows_by_slice[part] = rows
        return split.rows_by_slice

    def _is_cut_by_length(self, suite: dict[str, Any]) -> bool:
        """A detector can see lengths, so in a small ranked suite these slices would multiply what a run reveals."""
        is_large = min(suite["groups"]["test"].values()) >= FEWEST_GROUPS_FOR_LENGTHS
        return is_large or not suite["ranked"] or not self.keeps_reserve

    def table(self, split: str, columns: Sequence[str] = SCHEMA.names) -> pa.Table:
        if split in HIDDEN_SPLITS and not self.has_hidden:
            raise InputError(f"{self.folder} has no {HIDDEN}, so its {split} split is not here.")
        file = self.folder / (HIDDEN if split in HIDDEN_SPLITS else PUBLIC)
        return pq.read_table(file, columns=list(columns), filters=[("split", "=", split)])

    def split(self, *names: str, texts: bool = True) -> Split:
        selectors = ["suite", "split", *FACETS]
        table = pa.concat_tables(self.table(name, ["label", "group", *selectors]) for name in names)
        words = [text for name in names for text in self.table(name, ["text"])["text"].to_pylist()] if texts else []
        return Split(
            words, table["label"].to_numpy(), table["group"].to_pylist(), {n: _shared(table[n]) for n in selectors}
        )

    def examples(self, split: str) -> tuple[list[str], np.ndarray]:
        """The distinct texts and labels of a public split that detectors are checked and calibrated on."""
        texts, labels, _ = self.labelled(split, pc.field("suite").isin(self.checked_suites))
        return texts, np.array(labels, dtype=np.int8)

    def labelled(self, split: str, where: pc.Expression | None = None) -> Labelled:
        """A split's distinct texts: those of the ranked suites, unless `where` picks others."""
        table = self.table(split).filter(pc.field("suite").isin(self.ranked_suites) if where is None else where)
        texts, labels, groups = (table[name].to_pylist() for name in ("text", "label", "group"))
        return Labelled(texts, labels, groups).take(list({text: row for row, text in enumerate(texts)}.values()))

    def group_hashes(self, *splits: str) -> set[str]:
        """Every hash by which the groups in these splits are known, in this release or another."""
        tables = [self.table(split, ["group", "anchor"]) for split in splits]
        return {value for table in tables for column in table.columns for value in column.unique().to_pylist()}


def _shared(column: pa.ChunkedArray) -> np.ndarray:
    """A column of few distinct strings, as an array that holds each of them once."""
    values = column.unique()
    return np.array(values.to_pylist(), dtype=object)[pc.index_in(column, values).to_numpy()]


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
