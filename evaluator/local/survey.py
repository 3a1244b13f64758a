"""Reading a stranger's upload: a dataset, its files of scores, and a preview of what was found.

It runs as a script, in a process of its own under limits. Its working folder holds the upload and `request.json`, and
it writes the folder `read`.
"""

import json
import resource
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from evaluator.data import advice
from evaluator.data.collecting import collect
from evaluator.data.dataset import Dataset
from evaluator.data.joining import join_scores
from evaluator.data.layout import Layout
from evaluator.data.reading import Batch, Location, Reader
from evaluator.data.table import Table, Wanted
from evaluator.data.tables import MissingColumnsError, read_batches
from evaluator.errors import InputError
from evaluator.local.upload_records import (
    APART_FOLDER,
    DATASET,
    PREVIEW,
    READ,
    REQUEST,
    SCORE_FOLDER,
    TEXT_FOLDER,
    TEXTS_PER_CHUNK,
    Column,
    DataOptions,
    Preview,
    ReadRequest,
    SampleText,
    ScoreFilePreview,
    StoredDataset,
    StoredScores,
    chunk_name,
)

MAX_MEMORY = 2_000_000_000
MAX_CHARACTERS = 50_000_000
MAX_COLUMNS, MAX_VALUES, SAMPLE_TEXTS, OPENING_CHARACTERS = 60, 12, 5, 200


def survey(request: ReadRequest, out: Path) -> Preview:
    """Read the upload, and write its dataset into `out` unless the preview has a problem."""
    layout, columns = request.options.layout, list[Column]()
    try:
        try:
            dataset = _read(layout, request.max_texts, columns)
        except advice.LayoutError as error:
            columns[:] = _columns_of(error.table)
            if not (request.may_guess and error.suggestion):
                raise
            layout = error.suggestion
            dataset = _read(layout, request.max_texts, columns)
    except InputError as error:
        problem = str(error)
        if isinstance(error, advice.LayoutError) and request.has_form:
            problem = f"{_cause(error)} Choose its columns below."
        return Preview(options=request.options, columns=columns, problem=_without_folders(problem))
    options = request.options.with_layout(layout)
    joined = [
        _join(file, dataset, options, may_guess=request.may_guess) for file in sorted(Path(SCORE_FOLDER).glob("*"))
    ]
    _write_dataset(dataset, [scores for _, scores in joined if scores], out)
    known = {name: _column(name, values.tolist()) for name, values in dataset.columns.items()}
    machines = int(dataset.labels.sum())
    problems = [file.problem for file, _ in joined if file.problem]
    return Preview(
        options=options.replace(score_columns={file.name: file.column for file, _ in joined if file.column}),
        columns=list(({column.name: column for column in columns} | known).values())[:MAX_COLUMNS],
        human=len(dataset) - machines,
        machine=machines,
        sample=_sample(dataset),
        score_files=[file for file, _ in joined],
        warnings=list(map(_without_folders, dataset.warnings)),
        problem=" ".join(problems),
    )


def _locations() -> list[Location]:
    """Name the uploaded texts. Loose files are read as a folder, so that each document is one text."""
    files = sorted(Path(TEXT_FOLDER).glob("*"))
    loose = [Path(TEXT_FOLDER)] if len(files) > 1 else files
    return [Location(path) for path in (*loose, *sorted(Path(APART_FOLDER).glob("*")))]


def _read(layout: Layout, max_texts: int, columns: list[Column]) -> Dataset:
    """Read the texts, within the limits. `columns` is filled with those of the first table."""
    with Reader(_locations(), layout, "text", with_labels=True) as reader:
        batches: list[Batch] = []
        texts = characters = 0
        for batch in reader.batches():
            if not batches:
                columns[:] = _columns_of(batch.table)
            batches.append(batch)
            texts, characters = texts + len(batch.ids), characters + sum(map(len, batch.texts or []))
            if texts > max_texts or characters > MAX_CHARACTERS:
                raise InputError(f"A test takes at most {max_texts:,} texts and {MAX_CHARACTERS:,} characters.")
        return collect(reader, by=None, batches=batches)


def _columns_of(table: Table) -> list[Column]:
    return [_column(name, table.names(name)) for name in list(table.columns)[:MAX_COLUMNS]]


def _column(name: str, values: list[str]) -> Column:
    counts = Counter(filter(None, values))
    commonest = [value[:OPENING_CHARACTERS] for value, _ in counts.most_common(MAX_VALUES)]
    return Column(name=name, values=commonest, distinct=len(counts), is_prose=advice.is_prose(values))


def _sample(dataset: Dataset) -> list[SampleText]:
    """Return the first texts of each class."""
    rows = [row for label in (0, 1) for row in np.flatnonzero(dataset.labels == label)[:SAMPLE_TEXTS].tolist()]
    return [
        SampleText(id=dataset.ids[row], label=int(dataset.labels[row]), opening=dataset.texts[row][:OPENING_CHARACTERS])
        for row in rows
    ]


def _join(
    file: Path, dataset: Dataset, options: DataOptions, *, may_guess: bool
) -> tuple[ScoreFilePreview, StoredScores | None]:
    """Match one file of scores with the texts."""
    preview = ScoreFilePreview(name=file.name)
    column = options.score_columns.get(file.name, options.layout.column("score"))
    try:
        with suppress(InputError):  # joining names the cause
            table = _first_table(file, column)
            preview = preview.replace(
                columns=[name for name, cells in table.columns.items() if advice.is_numeric(cells)]
            )
            if may_guess and column not in table.columns and (guess := advice.score_column(table)):
                column = guess
        joined = join_scores(file.stem, [Location(file)], column, dataset, options.layout)
    except InputError as error:
        problem = _cause(error) if isinstance(error, advice.LayoutError) else str(error)
        chosen = column if column in preview.columns else ""  # or the form would fall back on another column
        return preview.replace(column=chosen, problem=_without_folders(problem)), None
    scores = [None if np.isnan(score) else score for score in joined.scores.tolist()]
    stored = StoredScores(
        file=file.name,
        scores=scores,
        has_percentages=joined.has_percentages,
        warnings=list(map(_without_folders, joined.warnings)),
    )
    return preview.replace(column=column, matched=len(scores) - scores.count(None), warnings=stored.warnings), stored


def _cause(error: advice.LayoutError) -> str:
    """Return what is wrong, without the list of columns and the advice on options."""
    return error.problem.partition(" Its columns are:")[0]


def _first_table(file: Path, column: str) -> Table:
    try:
        return next(read_batches(file, Wanted((column,))))
    except MissingColumnsError as error:
        return error.table


def _write_dataset(dataset: Dataset, score_files: list[StoredScores], out: Path) -> None:
    stored = StoredDataset.of(replace(dataset, warnings=list(map(_without_folders, dataset.warnings))), score_files)
    (out / DATASET).write_text(stored.model_dump_json())
    for start in range(0, len(dataset), TEXTS_PER_CHUNK):
        (out / chunk_name(start)).write_text(json.dumps(dataset.texts[start : start + TEXTS_PER_CHUNK]))


def _without_folders(message: str) -> str:
    """Call files by the names that they were uploaded under."""
    for folder in (TEXT_FOLDER, APART_FOLDER, SCORE_FOLDER):
        message = message.replace(f"{folder}/", "").replace(folder, "the upload")
    return message[:3000]


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    (out := Path(READ)).mkdir()
    preview = survey(ReadRequest.model_validate_json(Path(REQUEST).read_text()), out)
    (out / PREVIEW).write_text(preview.model_dump_json())


if __name__ == "__main__":
    main()
