"""What is asked of the process that reads an upload, and what it writes."""

from typing import Self

import numpy as np

from evaluator.data.dataset import Dataset
from evaluator.data.layout import ClassName, Layout
from evaluator.records import Record

# The folders that an upload is laid out in: its documents, its tables and zips, and its files of scores. Their names
# are taken out of messages again, so they are unusual ones.
TEXT_FOLDER, APART_FOLDER, SCORE_FOLDER = "uploaded-texts", "uploaded-apart", "uploaded-scores"
REQUEST, READ = "request.json", "read"
PREVIEW, DATASET = "preview.json", "dataset.json"
# Texts are stored some at a time, so that a page can show one without loading them all.
TEXTS_PER_CHUNK = 200


class DataOptions(Record):
    """How to read an upload: a `Layout`, and the column of scores in each file of them."""

    fields: dict[str, str] = {}
    human: list[str] = []
    label: ClassName | None = None
    score_columns: dict[str, str] = {}

    @property
    def layout(self) -> Layout:
        return Layout(self.fields, tuple(self.human), self.label)

    def with_layout(self, layout: Layout) -> Self:
        return self.replace(fields=dict(layout.fields), human=list(layout.human), label=layout.label)


class ReadRequest(Record):
    """With `may_guess`, options that do not fit give way to the likeliest that do, for the user to confirm.

    A user who `has_form` needs no advice on options.
    """

    options: DataOptions
    max_texts: int
    may_guess: bool
    has_form: bool


class Column(Record):
    """A column, with its commonest `values` and the count of its `distinct` ones."""

    name: str
    values: list[str]
    distinct: int
    is_prose: bool


class SampleText(Record):
    id: str
    label: int
    opening: str


class ScoreFilePreview(Record):
    """A file of scores: its numeric `columns`, the one that was read, and how many texts it `matched`."""

    name: str
    columns: list[str] = []
    column: str = ""
    matched: int = 0
    warnings: list[str] = []
    problem: str = ""


class Preview(Record):
    """What was read, and with which `options`. With a `problem`, it cannot be tested as it is."""

    options: DataOptions
    columns: list[Column] = []
    human: int = 0
    machine: int = 0
    sample: list[SampleText] = []
    score_files: list[ScoreFilePreview] = []
    warnings: list[str] = []
    problem: str = ""

    @property
    def texts(self) -> int:
        return self.human + self.machine


class StoredScores(Record):
    """The scores in one `file`, matched with the texts."""

    file: str
    scores: list[float | None]
    has_percentages: bool
    warnings: list[str]


class StoredDataset(Record):
    """A dataset without its texts, with the scores that came with it."""

    ids: list[str]
    labels: list[int]
    groups: list[str]
    columns: dict[str, list[str]]
    warnings: list[str]
    score_files: list[StoredScores]

    @classmethod
    def of(cls, dataset: Dataset, score_files: list[StoredScores]) -> Self:
        return cls(
            ids=dataset.ids,
            labels=dataset.labels.tolist(),
            groups=dataset.groups,
            columns={name: values.tolist() for name, values in dataset.columns.items()},
            warnings=dataset.warnings,
            score_files=score_files,
        )

    def with_texts(self, texts: list[str]) -> Dataset:
        columns = {name: np.array(values, dtype=object) for name, values in self.columns.items()}
        labels = np.array(self.labels, dtype=np.int8)
        return Dataset(texts, labels, self.groups, columns, ids=self.ids, warnings=list(self.warnings))


def chunk_name(row: int) -> str:
    """Return the name of the file that holds a row's text."""
    return f"texts-{row // TEXTS_PER_CHUNK}.json"
