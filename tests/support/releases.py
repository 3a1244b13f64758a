"""Building releases, and looking into them."""

import json
from collections import defaultdict

import pyarrow as pa
import pyarrow.parquet as pq

from evaluator import fixtures
from evaluator.building.build import build_release
from evaluator.building.context import BuildContext
from evaluator.building.corpora import sotu
from evaluator.building.recipe import read_recipe
from evaluator.data.tables import read_table
from evaluator.release.folder import (
    HIDDEN,
    HIDDEN_SPLITS,
    MANIFEST,
    PUBLIC,
    PUBLIC_SPLITS,
    RESERVE,
    SCHEMA,
    SPLITS,
    Release,
    file_hash,
)
from leaderboard.home import split_key


def build(recipe, out, key=None, changes=None, **options):
    """Build the recipe in this file, with `changes` to its fields and `options` for its context."""
    options = {"root": recipe.parent, "cache": out.parent / "cache"} | options
    context = BuildContext(key or split_key(), **options)
    return build_release(read_recipe(recipe).model_copy(update=changes), out, context)


def paraphrase_pairs():
    """Real paragraphs with a model's paraphrase of each, by the paragraph's id."""
    human = dict(sotu.paragraphs())
    table = read_table(fixtures.FOLDER / "starter/paraphrase.jsonl", ["group", "text"])
    return {id: (human[id], text) for id, text in zip(table.names("group"), table.texts(), strict=True)}


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def hc3_records(pairs):
    return [
        {"question": f"About {id}?", "human_answers": [h], "chatgpt_answers": ["", m]} for id, (h, m) in pairs.items()
    ]


def rows_of(release, suite=None):
    return [
        row for split in (*SPLITS, RESERVE) for row in release.table(split).to_pylist() if suite in (None, row["suite"])
    ]


def splits_by(release, column):
    """Return the splits in which each value of a column occurs."""
    splits = defaultdict(set)
    for row in rows_of(release):
        splits[row[column]].add(row["split"])
    return splits


def rewritten(release, folder, change):
    """A copy of a release whose rows went through `change`, with a manifest that still claims to pass its audit."""
    folder.mkdir()
    rows = [change(row) for row in rows_of(release)]
    for name, splits in ((PUBLIC, PUBLIC_SPLITS), (HIDDEN, HIDDEN_SPLITS)):
        pq.write_table(pa.Table.from_pylist([row for row in rows if row["split"] in splits], SCHEMA), folder / name)
    manifest = release.manifest.to_json() | {
        "name": "changed",
        "files": {name: file_hash(folder / name) for name in (PUBLIC, HIDDEN)},
    }
    (folder / MANIFEST).write_text(json.dumps(manifest))
    return Release.open(folder)


def with_line_breaks(row):
    """Give machine text a formatting shortcut: a line break after each sentence."""
    return row | {"text": row["text"].replace(". ", ".\n") if row["label"] else row["text"]}
