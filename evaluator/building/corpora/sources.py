"""From a recipe's source to rows. A named layout is a field mapping with a few rules of its own."""

import re
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from evaluator.building.context import BuildContext
from evaluator.building.corpora import patterns, sotu
from evaluator.building.corpora.file_sources import FileSource, file_source_of
from evaluator.building.corpora.mapping import SourceFile, as_language, read_rows
from evaluator.building.recipe import Fields, Source
from evaluator.building.rows import HUMAN, Corpus, Row, with_both_classes
from evaluator.data import labels
from evaluator.errors import InputError
from evaluator.release.folder import file_hash

HC3_FIELDS = Fields(human="human_answers", machine="chatgpt_answers", domain="source")
GLC_FILES_BY_CLASS = {"machine": "AI/*.csv", "human": "Human/*.csv"}
GLC_UID = re.compile(r"\[urlsf_subset\d+\]-\[\d+\]")


@dataclass
class FileCorpus(Corpus):
    """A corpus with the files that it was read from, whose rows have yet to be joined with other sources'."""

    files: list[SourceFile] = field(default_factory=list)


def read_source(name: str, source: Source, context: BuildContext) -> FileCorpus:
    """Read a source as raw rows, and record its files' hashes."""
    if source.layout == "sotu":
        return _read_sotu(name, source)
    file_source = file_source_of(source, context)
    corpus = FileCorpus([], {file_source.name: file_source.commit} if file_source.commit else {})
    corpus.files = find_files(name, source, file_source)
    for file in corpus.files:
        path = file_source.path(file.name)
        read_rows(file, path)
        corpus.rows += file.rows
        corpus.revisions[file.name] = file_hash(path)
    attacked = {id(row) for file in corpus.files for row in file.attacked_humans}
    if source.clean and any(row.label == HUMAN and id(row) not in attacked for row in corpus.rows):
        # Every attack is set against the same human texts, which must be as their writers left them.
        corpus.keep([row for row in corpus.rows if id(row) not in attacked], "attacked copy of a human text")
    if source.layout == "glc":
        # Upstream split some texts at a comma, which left prose in the uid column.
        corpus.keep([row for row in corpus.rows if GLC_UID.fullmatch(row.link.partition("/")[2])], "broken row")
        corpus.keep(with_both_classes(corpus.rows, lambda row: row.link), "no counterpart")
    return corpus


def find_files(name: str, source: Source, file_source: FileSource) -> list[SourceFile]:
    """List a source's files, without reading them."""
    return {"table": _table_files, "hc3": _hc3_files, "glc": _glc_files}[source.layout](name, source, file_source)


def _read_sotu(name: str, source: Source) -> FileCorpus:
    corpus = FileCorpus([], {"sotu": version("sotu")})
    for id, text in sotu.paragraphs():
        row = Row(text, HUMAN, name, f"{source.join or name}/{id}", domain=source.domain, is_raw=not source.clean)
        row.language = as_language(source.language)
        row.source_split = source.split or ""
        corpus.rows.append(row)
    return corpus


def _table_files(name: str, source: Source, file_source: FileSource, error_prefix: str = "") -> list[SourceFile]:
    """Find the files that fit the source's patterns. Placeholders in a pattern set that file's facets."""
    files = {}
    for pattern in source.files:
        if not (matches := patterns.matches(pattern, file_source.candidates(pattern))):
            raise InputError(f"Source {name}: {error_prefix}no file matches {pattern} in {file_source.name}.")
        for match in matches:
            # A file of human texts often lies among the generators', and is never one of them.
            if source.label != "machine" or labels.label_of(match.values.get("generator", "")) != HUMAN:
                files[match.file] = SourceFile(
                    name, match.file, source.model_copy(update=match.values), match.wildcards
                )
    for pattern in source.exclude:
        for file in list(files):
            if patterns.matches(pattern, [file, Path(file).name]):
                del files[file]
    if not files:
        raise InputError(f"Source {name}: every file that matches is excluded, or is named as human.")
    return list(files.values())


def _hc3_files(name: str, source: Source, file_source: FileSource) -> list[SourceFile]:
    """Find HC3's files, whose names are their domains. all.jsonl repeats the others, so it is only read alone."""
    layout = {"files": source.files or ["*.jsonl"], "fields": HC3_FIELDS, "generator": source.generator or "ChatGPT"}
    files = _table_files(name, source.model_copy(update=layout), file_source)
    for file in files:
        file.settings = file.settings.model_copy(update={"domain": Path(file.name).stem})
    return [file for file in files if file.settings.domain != "all" or len(files) == 1]


def _glc_files(name: str, source: Source, file_source: FileSource) -> list[SourceFile]:
    """Find GLC-AIText's files. They do not say which model wrote a text, so the generator stays empty."""
    files = []
    for label, pattern in GLC_FILES_BY_CLASS.items():
        of_class = source.model_copy(update={"files": [pattern], "fields": Fields(group="uid"), "label": label})
        files += _table_files(name, of_class, file_source, f"GLC-AIText's {label} side is missing: ")
    return files
