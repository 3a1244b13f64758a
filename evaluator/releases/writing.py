"""Writing a built release: its two tables and its manifest."""

import json
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from evaluator.corpora.rows import CLASSES, Row
from evaluator.errors import InputError
from evaluator.releases.folder import FORMAT, HIDDEN, MANIFEST, PUBLIC, SCHEMA, SPLITS, Release, file_hash
from evaluator.releases.groups import key_fingerprint, keyed
from evaluator.releases.recipe import Recipe, Suite

ROWS_AT_ONCE = 20_000


class BuiltSource(NamedTuple):
    rows: list[Row]
    dropped: Counter[str]
    revisions: dict[str, str]


class BuiltSuite(NamedTuple):
    suite: Suite
    rows: list[Row]
    dropped: Counter[str]


def check_destination(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists. A release is never overwritten: choose a new or empty folder.")


def write_release(
    out: Path, recipe: Recipe, sources: dict[str, BuiltSource], suites: list[BuiltSuite], key: bytes
) -> Release:
    """The manifest is put in place last, so a folder that has one is whole. Only its owner can read the hidden file."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as temporary:
        draft = Path(temporary)
        _write_table(draft / PUBLIC, suites, ("train", "dev"), key)
        _write_table(draft / HIDDEN, suites, ("test",), key)
        (draft / HIDDEN).chmod(0o600)
        manifest = {
            "format": FORMAT,
            **recipe.model_dump(include={"name", "description", "demo"}),
            "title": recipe.title or recipe.name,
            "key_fingerprint": key_fingerprint(key),
            "files": {name: file_hash(draft / name) for name in (PUBLIC, HIDDEN)},
            "sources": [_source_card(name, recipe, source) for name, source in sources.items()],
            "suites": [_suite_card(recipe, suite) for suite in suites],
            "recipe": recipe.model_dump(exclude_defaults=True),
        }
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
        for name in (PUBLIC, HIDDEN, MANIFEST):
            (draft / name).rename(out / name)
    return Release(out, manifest)


def _write_table(path: Path, suites: list[BuiltSuite], splits: tuple[str, ...], key: bytes) -> None:
    with pq.ParquetWriter(path, SCHEMA, compression="zstd") as writer:
        for suite, rows, _ in suites:
            named = {keyed(key, "id", f"{suite.name}\n{r.text}").hex()[:20]: r for r in rows if r.split in splits}
            ids = sorted(named)
            for start in range(0, len(ids), ROWS_AT_ONCE):
                batch = ids[start : start + ROWS_AT_ONCE]
                columns = {"id": batch, "suite": [suite.name] * len(batch)}
                columns |= {
                    name: [getattr(named[id], name) for id in batch] for name in SCHEMA.names if name not in columns
                }
                writer.write_table(pa.table(columns, SCHEMA))


def _source_card(name: str, recipe: Recipe, source: BuiltSource) -> dict[str, Any]:
    return {
        "name": name,
        **recipe.sources[name].model_dump(include={"licence", "credit", "exposure"}),
        "revisions": source.revisions,
        "read": len(source.rows) + source.dropped.total(),
        "dropped": dict(sorted(source.dropped.items())),
    }


def _suite_card(recipe: Recipe, built: BuiltSuite) -> dict[str, Any]:
    suite, rows, dropped = built
    texts = Counter((row.split, row.label) for row in rows)
    groups = Counter((split, label) for split, label, _ in {(row.split, row.label, row.group) for row in rows})
    exposures = {(label, recipe.sources[source].exposure) for label, source in {(r.label, r.source) for r in rows}}

    def by_class(counts: Counter[tuple[str, int]]) -> dict[str, dict[str, int]]:
        return {split: {name: counts[split, label] for label, name in enumerate(CLASSES)} for split in SPLITS}

    return {
        **suite.model_dump(include={"name", "description", "ranked", "sources"}),
        "title": suite.title or suite.name,
        # A class is only as fresh as its least fresh source.
        "exposure": {
            name: "public-source" if (label, "public-source") in exposures else "fresh"
            for label, name in enumerate(CLASSES)
        },
        "texts": by_class(texts),
        "groups": by_class(groups),
        "dropped": dict(sorted(dropped.items())),
    }
