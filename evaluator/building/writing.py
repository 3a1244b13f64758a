"""Writing a built release: its two tables and its manifest."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from evaluator.building.attacks.suites import UNATTACKED
from evaluator.building.audit import audit
from evaluator.building.funnel import funnels_of
from evaluator.building.groups import hmac_digest, key_fingerprint
from evaluator.building.recipe import Recipe, Suite
from evaluator.building.rows import CLASSES, Corpus, Row
from evaluator.data.dataset import Dataset
from evaluator.release import slices
from evaluator.release.folder import (
    HIDDEN,
    HIDDEN_SPLITS,
    MANIFEST,
    PUBLIC,
    PUBLIC_SPLITS,
    SCHEMA,
    SPLITS,
    Release,
    file_hash,
    read_splits,
)
from evaluator.release.manifest import FORMAT, Counts, Manifest, SliceCard, SmallSlice, SourceCard, SuiteCard

ROWS_AT_ONCE = 20_000


def write_release(
    out: Path, recipe: Recipe, sources: dict[str, Corpus], suites: dict[str, Corpus], key: bytes
) -> Release:
    """Write the tables, audit them and write the manifest.

    The manifest comes last, so a folder that has one is complete. The corpora are emptied, to make room for the audit.
    """
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as temporary:
        draft = Path(temporary)
        _write_table(draft / PUBLIC, suites, PUBLIC_SPLITS, key)
        _write_table(draft / HIDDEN, suites, HIDDEN_SPLITS, key)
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
            sources=[_source_card(name, recipe, corpus) for name, corpus in sources.items()],
            suites=[_suite_card(suite, recipe, suites[suite.name], sources, hidden) for suite in recipe.suites],
            recipe=recipe.model_dump(exclude_defaults=True, exclude={"generators": {"__all__": {"endpoint"}}}),
        )
        for corpus in [*sources.values(), *suites.values()]:
            corpus.rows.clear()
        manifest = manifest.replace(audit=audit(Release(draft, manifest)))
        (draft / MANIFEST).write_text(json.dumps(manifest.to_json(), indent=2) + "\n")
        for name in (PUBLIC, HIDDEN, MANIFEST):
            (draft / name).rename(out / name)
    return Release(out, manifest)


def _write_table(path: Path, suites: dict[str, Corpus], splits: tuple[str, ...], key: bytes) -> None:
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


def _source_card(name: str, recipe: Recipe, corpus: Corpus) -> SourceCard:
    """Describe a source for the manifest."""
    source = recipe.sources[name]
    sealed = recipe.is_sealed(name)
    datasets = set(source.datasets)
    if source.hub:
        datasets.add(source.hub.partition("@")[0])
    return SourceCard(
        name=name,
        licence=source.licence,
        credit=source.credit,
        redistribute=source.redistribute and not sealed,
        exposure=source.exposure_label,
        sealed=sealed,
        datasets=sorted(datasets),
        raw=not source.clean,
        cleaned={name: corpus.cleaned[label] for label, name in enumerate(CLASSES)},
        cleaning={
            rule: {name: corpus.changed[rule, label] for label, name in enumerate(CLASSES)}
            for rule, _ in sorted(corpus.changed)
        },
        spared=corpus.spared,
        **corpus.summary(),
    )


def _suite_card(suite: Suite, recipe: Recipe, corpus: Corpus, sources: dict[str, Corpus], hidden: Dataset) -> SuiteCard:
    """Describe a suite for the manifest, with the slices that its `hidden` texts are enough to report."""
    rows = corpus.rows
    reference = UNATTACKED if suite.of else suite.reference
    texts = Counter((row.split, row.label) for row in rows)
    groups = Counter((split, label) for split, label, _ in {(row.split, row.label, row.group) for row in rows})
    origins = {(row.label, row.source) for row in rows if not reference or row.attack != reference}
    # A class is only as fresh as its least fresh source, and "public-source" sorts after "fresh".
    exposures = sorted((label, recipe.sources[source].exposure_label) for label, source in origins)

    def by_class(counts: Counter[tuple[str, int]]) -> Counts:
        return {split: {name: counts[split, label] for label, name in enumerate(CLASSES)} for split in SPLITS}

    reported = slices.facet_slices(suite.name, hidden, reference)
    return SuiteCard(
        name=suite.name,
        description=suite.description,
        ranked=suite.ranked,
        title=suite.title or suite.name,
        sources=sorted({row.source for row in rows}),
        reference=reference,
        exposure={CLASSES[label]: exposure for label, exposure in exposures},
        texts=by_class(texts),
        groups=by_class(groups),
        slices=[SliceCard(facet=slice_.facet, value=slice_.value) for slice_ in reported],
        dropped=corpus.summary()["dropped"],
        languages=sorted({row.language for row in rows} - {""}),
        raw=any(not recipe.sources[source].clean for source in {row.source for row in rows}),
        funnels=funnels_of(suite, corpus, sources),
        unreported=[
            SmallSlice(facet=slice_.facet, value=slice_.value, groups=count)
            for slice_, count in slices.small_slices_of(suite.name, hidden, reference)
        ],
    )
