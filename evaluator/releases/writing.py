"""Writing a built release: its two tables and its manifest."""

import json
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from evaluator.attacks.suites import UNATTACKED
from evaluator.corpora.rows import CLASSES, Corpus
from evaluator.releases import slices
from evaluator.releases.audit import audit
from evaluator.releases.folder import (
    FORMAT,
    HIDDEN,
    HIDDEN_SPLITS,
    MANIFEST,
    PUBLIC,
    PUBLIC_SPLITS,
    SCHEMA,
    SPLITS,
    Release,
    Split,
    file_hash,
)
from evaluator.releases.groups import key_fingerprint, keyed
from evaluator.releases.recipe import Recipe, Suite

ROWS_AT_ONCE = 20_000


def write_release(
    out: Path, recipe: Recipe, sources: dict[str, Corpus], suites: dict[str, Corpus], key: bytes
) -> Release:
    """Empties the corpora, to make room for the audit. The manifest comes last, so a folder with one is whole."""
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as temporary:
        draft = Release(
            Path(temporary),
            {"format": FORMAT, **recipe.model_dump(include={"name", "description", "demo", "held_out"})},
        )
        _write_table(draft.folder / PUBLIC, suites, PUBLIC_SPLITS, key)
        _write_table(draft.folder / HIDDEN, suites, HIDDEN_SPLITS, key)
        (draft.folder / HIDDEN).chmod(0o600)
        hidden = draft.split("test", texts=False)
        draft.manifest.update(
            title=recipe.title or recipe.name,
            key_fingerprint=key_fingerprint(key),
            files={name: file_hash(draft.folder / name) for name in (PUBLIC, HIDDEN)},
            sources=[_source_card(name, recipe, corpus) for name, corpus in sources.items()],
            suites=[_suite_card(suite, recipe, suites[suite.name], hidden) for suite in recipe.suites],
            recipe=recipe.model_dump(exclude_defaults=True, exclude={"generators": {"__all__": {"endpoint"}}}),
        )
        for corpus in [*sources.values(), *suites.values()]:
            corpus.rows.clear()
        draft.manifest["audit"] = audit(draft)
        (draft.folder / MANIFEST).write_text(json.dumps(draft.manifest, indent=2) + "\n")
        for name in (PUBLIC, HIDDEN, MANIFEST):
            (draft.folder / name).rename(out / name)
    return Release(out, draft.manifest)


def _write_table(path: Path, suites: dict[str, Corpus], splits: tuple[str, ...], key: bytes) -> None:
    with pq.ParquetWriter(path, SCHEMA, compression="zstd") as writer:
        for suite, corpus in sorted(suites.items()):
            rows = (row for row in corpus.rows if row.split in splits)
            named = {
                keyed(key, "id", f"{suite}\n{row.group}\n{row.attack}\n{row.text}").hex()[:20]: row for row in rows
            }
            ids = sorted(named)
            for start in range(0, len(ids), ROWS_AT_ONCE):
                batch = ids[start : start + ROWS_AT_ONCE]
                columns = {"id": batch, "suite": [suite] * len(batch)}
                columns |= {
                    name: [getattr(named[id], name) for id in batch] for name in SCHEMA.names if name not in columns
                }
                writer.write_table(pa.table(columns, SCHEMA))


def _source_card(name: str, recipe: Recipe, corpus: Corpus) -> dict[str, Any]:
    source, sealed = recipe.sources[name], recipe.is_sealed(name)
    return {
        "name": name,
        "licence": source.licence,
        "credit": source.credit,
        "redistribute": source.redistribute and not sealed,
        "exposure": source.exposure_label,
        "sealed": sealed,
        "datasets": sorted({*source.datasets, *([source.hub.partition("@")[0]] if source.hub else [])}),
        **corpus.card(),
    }


def _suite_card(suite: Suite, recipe: Recipe, corpus: Corpus, hidden: Split) -> dict[str, Any]:
    rows, reference = corpus.rows, UNATTACKED if suite.of else suite.reference
    texts = Counter((row.split, row.label) for row in rows)
    groups = Counter((split, label) for split, label, _ in {(row.split, row.label, row.group) for row in rows})
    origins = {(row.label, row.source) for row in rows if not reference or row.attack != reference}
    # A class is only as fresh as its least fresh source, and "public-source" sorts after "fresh".
    exposures = sorted((label, recipe.sources[source].exposure_label) for label, source in origins)

    def by_class(counts: Counter[tuple[str, int]]) -> dict[str, dict[str, int]]:
        return {split: {name: counts[split, label] for label, name in enumerate(CLASSES)} for split in SPLITS}

    return {
        **suite.model_dump(include={"name", "description", "ranked"}),
        "title": suite.title or suite.name,
        "sources": sorted({row.source for row in rows}),
        "reference": reference,
        "exposure": {CLASSES[label]: exposure for label, exposure in exposures},
        "texts": by_class(texts),
        "groups": by_class(groups),
        "slices": [{"facet": s.facet, "value": s.value} for s in slices.facet_slices(suite.name, hidden, reference)],
        "dropped": corpus.card()["dropped"],
    }
