"""From a recipe's source to rows. A named layout is a field mapping with a few rules of its own."""

import re
from importlib.metadata import version
from pathlib import Path

from evaluator.building.context import BuildContext
from evaluator.building.corpora import patterns, sotu
from evaluator.building.corpora.file_sources import FileSource, file_source_of
from evaluator.building.corpora.mapping import map_rows
from evaluator.building.recipe import Fields, Source
from evaluator.building.rows import HUMAN, Corpus, Row, with_both_classes
from evaluator.errors import InputError
from evaluator.release.folder import file_hash

# Each file to read, with the source as it applies to that file.
Files = dict[str, Source]

HC3_FIELDS = Fields(human="human_answers", machine="chatgpt_answers", domain="source")
GLC_FILES_BY_CLASS = {"machine": "AI/*.csv", "human": "Human/*.csv"}
GLC_UID = re.compile(r"\[urlsf_subset\d+\]-\[\d+\]")


def read_source(name: str, source: Source, context: BuildContext) -> Corpus:
    """Read a source's files as raw rows, and record their hashes."""
    if source.layout == "sotu":
        link = source.join or name
        rows = [
            Row(
                text,
                HUMAN,
                name,
                f"{link}/{id}",
                domain=source.domain,
                language=source.language,
                is_raw=not source.clean,
            )
            for id, text in sotu.paragraphs()
        ]
        return Corpus(rows, {"sotu": version("sotu")})
    file_source = file_source_of(source, context)
    corpus = Corpus([], {file_source.name: file_source.commit} if file_source.commit else {})
    find_files = {"table": _find_files, "hc3": _hc3_files, "glc": _glc_files}[source.layout]
    for file, file_settings in find_files(name, source, file_source).items():
        path = file_source.path(file)
        corpus.rows += map_rows(name, file_settings, path, file)
        corpus.revisions[file] = file_hash(path)
    if source.layout == "glc":
        # Upstream split some texts at a comma, which left prose in the uid column.
        corpus.keep([row for row in corpus.rows if GLC_UID.fullmatch(row.link.partition("/")[2])], "broken row")
        corpus.keep(with_both_classes(corpus.rows, lambda row: row.link), "no counterpart")
    return corpus


def _find_files(name: str, source: Source, file_source: FileSource, error_prefix: str = "") -> Files:
    """Find the files that fit the source's patterns. Placeholders in a pattern set that file's facets."""
    files: Files = {}
    for pattern in source.files:
        if not (matches := patterns.matches(pattern, file_source.candidates(pattern))):
            raise InputError(f"Source {name}: {error_prefix}no file matches {pattern} in {file_source.name}.")
        files |= {file: source.model_copy(update=facets) for file, facets in matches}
    for pattern in source.exclude:
        for file, _ in patterns.matches(pattern, files):
            del files[file]
    return files


def _hc3_files(name: str, source: Source, file_source: FileSource) -> Files:
    """Find HC3's files, whose names are their domains. all.jsonl repeats the others, so it is only read alone."""
    layout = {"files": source.files or ["*.jsonl"], "fields": HC3_FIELDS, "generator": source.generator or "ChatGPT"}
    files = _find_files(name, source.model_copy(update=layout), file_source)
    stems = {file: Path(file).stem for file in files if Path(file).stem != "all" or len(files) == 1}
    return {file: files[file].model_copy(update={"domain": stem}) for file, stem in stems.items()}


def _glc_files(name: str, source: Source, file_source: FileSource) -> Files:
    """Find GLC-AIText's files. They do not say which model wrote a text, so the generator stays empty."""
    files: Files = {}
    for label, pattern in GLC_FILES_BY_CLASS.items():
        of_class = source.model_copy(update={"files": [pattern], "fields": Fields(group="uid"), "label": label})
        files |= _find_files(name, of_class, file_source, f"GLC-AIText's {label} side is missing: ")
    return files
