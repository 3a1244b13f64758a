"""Writing a built release: its two tables and its manifest."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from evaluator.building import cards
from evaluator.building.audit import audit
from evaluator.building.groups import hmac_digest, key_fingerprint
from evaluator.building.recipe import Recipe
from evaluator.building.rows import Corpus, Row
from evaluator.building.samples import sample_changes
from evaluator.release import changes
from evaluator.release.folder import (
    HIDDEN,
    HIDDEN_SPLITS,
    MANIFEST,
    PUBLIC,
    PUBLIC_SPLITS,
    SCHEMA,
    Release,
    file_hash,
    read_splits,
)
from evaluator.release.manifest import FORMAT, Manifest

ROWS_AT_ONCE = 20_000


def write_release(
    out: Path,
    recipe: Recipe,
    sources: dict[str, Corpus],
    suites: dict[str, Corpus],
    key: bytes,
    base: Release | None = None,
) -> Release:
    """Write the tables, audit them and write the manifest.

    The manifest comes last, so a folder that has one is complete. The corpora are emptied, to make room for the audit.
    For a release that grows from a `base`, `sources` hold only what is new, and `suites` all their rows.
    """
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as temporary:
        draft = Path(temporary)
        _write_table(draft / PUBLIC, suites, PUBLIC_SPLITS, key)
        samples = [*(changes.read_samples(base) if base else []), *sample_changes(sources, suites)]
        _write_table(draft / HIDDEN, suites, HIDDEN_SPLITS, key, changes.as_metadata(samples))
        (draft / HIDDEN).chmod(0o600)
        hidden = read_splits(draft, ["test"], with_texts=False)
        manifest = Manifest(
            format=FORMAT,
            name=recipe.name,
            description=recipe.description,
            demo=recipe.demo,
            held_out=recipe.held_out,
            title=recipe.title or recipe.name,
            key_fingerprint=key_fingerprint(key),
            files={name: file_hash(draft / name) for name in (PUBLIC, HIDDEN)},
            sources=[cards.source_card(name, recipe, corpus) for name, corpus in sources.items()],
            suites=[cards.suite_card(suite, recipe, suites[suite.name], sources, hidden) for suite in recipe.suites],
            recipe=recipe.model_dump(exclude_defaults=True, exclude={"generators": {"__all__": {"endpoint"}}}),
        )
        if base:
            manifest = manifest.replace(
                grown_from=base.manifest.name,
                sources=cards.with_earlier_sources(manifest.sources, base.manifest.sources),
                suites=cards.with_earlier_losses(manifest.suites, base.suites),
            )
        for corpus in [*sources.values(), *suites.values()]:
            corpus.rows.clear()
        manifest = manifest.replace(audit=audit(Release(draft, manifest)))
        (draft / MANIFEST).write_text(json.dumps(manifest.to_json(), indent=2) + "\n")
        for name in (PUBLIC, HIDDEN, MANIFEST):
            (draft / name).rename(out / name)
    return Release(out, manifest)


def _write_table(
    path: Path, suites: dict[str, Corpus], splits: tuple[str, ...], key: bytes, metadata: dict[str, str] | None = None
) -> None:
    """Write the rows of some splits as Parquet, in the order of their ids, which are keyed hashes."""
    with pq.ParquetWriter(path, SCHEMA, compression="zstd") as writer:
        for suite, corpus in sorted(suites.items()):
            row_by_id = _by_id(suite, [row for row in corpus.rows if row.split in splits], key)
            ids = sorted(row_by_id)
            for start in range(0, len(ids), ROWS_AT_ONCE):
                batch = ids[start : start + ROWS_AT_ONCE]
                columns = {"id": batch, "suite": [suite] * len(batch)}
                columns |= {
                    name: [getattr(row_by_id[id], name) for id in batch] for name in SCHEMA.names if name not in columns
                }
                writer.write_table(pa.table(columns, SCHEMA))
        if metadata:
            writer.add_key_value_metadata(metadata)


def _by_id(suite: str, rows: list[Row], key: bytes) -> dict[str, Row]:
    """Key rows by their ids. A row from an earlier release keeps its own, and each repeat of a raw text gets one."""
    row_by_id = {row.id: row for row in rows if row.id}
    repeats: Counter[str] = Counter()
    for row in (row for row in rows if not row.id):
        # A source's own split can have one text on both sides.
        place = f"{suite}\n{row.split}" if row.source_split else suite
        first_id = row_id = hmac_digest(key, "id", f"{place}\n{row.group}\n{row.attack}\n{row.text}").hex()[:20]
        while row_id in row_by_id:
            repeats[first_id] += 1
            row_id = hmac_digest(key, "id", f"{first_id}\n{repeats[first_id]}").hex()[:20]
        row_by_id[row_id] = row
    return row_by_id
