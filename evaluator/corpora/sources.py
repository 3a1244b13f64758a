"""From a recipe's source to rows. A named layout is a field mapping with a few rules of its own."""

import re
from importlib.metadata import version
from pathlib import Path

from evaluator.corpora import patterns, sotu
from evaluator.corpora.mapping import map_rows
from evaluator.corpora.rows import HUMAN, Corpus, Row, with_both_classes
from evaluator.corpora.shelves import Shelf, shelf_of
from evaluator.errors import InputError
from evaluator.releases.context import Context
from evaluator.releases.folder import file_hash
from evaluator.releases.recipe import Fields, Source

# Each file to read, with the source as it applies to that file.
Files = dict[str, Source]

HC3_FIELDS = Fields(human="human_answers", machine="chatgpt_answers", domain="source")
GLC_SIDES = {"machine": "AI/*.csv", "human": "Human/*.csv"}
GLC_UID = re.compile(r"\[urlsf_subset\d+\]-\[\d+\]")


def read_source(name: str, source: Source, context: Context) -> Corpus:
    if source.layout == "sotu":
        link = source.join or name
        rows = [Row(text, HUMAN, name, f"{link}/{id}", domain=source.domain) for id, text in sotu.paragraphs()]
        return Corpus(rows, {"sotu": version("sotu")})
    shelf = shelf_of(source, context)
    corpus = Corpus([], {shelf.name: shelf.commit} if shelf.commit else {})
    for file, applied in {"table": _find, "hc3": _hc3_files, "glc": _glc_files}[source.layout](
        name, source, shelf
    ).items():
        path = shelf.path(file)
        corpus.rows += map_rows(name, applied, path, file)
        corpus.revisions[file] = file_hash(path)
    if source.layout == "glc":
        # Upstream split some texts at a comma, which left prose in the uid column.
        corpus.keep([row for row in corpus.rows if GLC_UID.fullmatch(row.link.partition("/")[2])], "broken row")
        corpus.keep(with_both_classes(corpus.rows, lambda row: row.link), "no counterpart")
    return corpus


def _find(name: str, source: Source, shelf: Shelf, what: str = "") -> Files:
    files: Files = {}
    for pattern in source.files:
        if not (found := patterns.matches(pattern, shelf.candidates(pattern))):
            raise InputError(f"Source {name}: {what}no file matches {pattern} in {shelf.name}.")
        files |= {file: source.model_copy(update=facts) for file, facts in found}
    return files


def _hc3_files(name: str, source: Source, shelf: Shelf) -> Files:
    """all.jsonl repeats the other files, whose names are their domains."""
    layout = {"files": source.files or ["*.jsonl"], "fields": HC3_FIELDS, "generator": source.generator or "ChatGPT"}
    files = _find(name, source.model_copy(update=layout), shelf)
    stems = {file: Path(file).stem for file in files if Path(file).stem != "all" or len(files) == 1}
    return {file: files[file].model_copy(update={"domain": stem}) for file, stem in stems.items()}


def _glc_files(name: str, source: Source, shelf: Shelf) -> Files:
    """The files do not say which model wrote a text, so the generator stays empty."""
    files: Files = {}
    for label, pattern in GLC_SIDES.items():
        side = source.model_copy(update={"files": [pattern], "fields": Fields(group="uid"), "label": label})
        files |= _find(name, side, shelf, f"GLC-AIText's {label} side is missing: ")
    return files
