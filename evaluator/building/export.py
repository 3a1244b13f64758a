"""Generated sources as ordinary labelled files, for a later recipe to read."""

import json
from pathlib import Path

from evaluator.building.context import BuildContext
from evaluator.building.gathering import gather
from evaluator.building.recipe import Recipe
from evaluator.building.rows import CLASSES, Row
from evaluator.data.facets import STORED_FACETS
from evaluator.errors import InputError
from evaluator.scoring.provenance import versions


def export_generated(recipe: Recipe, out: Path, context: BuildContext) -> dict[str, int]:
    """Write NAME.jsonl for each generated source, and provenance.json. Returns the number of texts in each."""
    names = [name for name, source in recipe.sources.items() if source.generate]
    if not names:
        raise InputError("The recipe has no generated source.")
    corpora = gather(recipe, names, context)
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in names:
        with (out / f"{name}.jsonl").open("w", encoding="utf-8") as file:
            for row in sorted(corpora[name].rows, key=lambda row: (row.link, row.generator)):
                print(json.dumps(_record(row), ensure_ascii=False), file=file)
    provenance = {"versions": versions(), "sources": {name: corpus.summary() for name, corpus in corpora.items()}}
    (out / "provenance.json").write_text(json.dumps(provenance, indent=2) + "\n")
    return {name: len(corpora[name].rows) for name in names}


def _record(row: Row) -> dict[str, str]:
    """Return a row as a line of a labelled file, without its empty fields."""
    record = {"group": row.link.partition("/")[2], "label": CLASSES[row.label], "question": row.question}
    record |= {facet: getattr(row, facet) for facet in STORED_FACETS}
    record["split"] = row.source_split
    record["text"] = row.text
    return {field: value for field, value in record.items() if value}
