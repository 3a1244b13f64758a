"""The work behind `evaluate`, `metrics` and `compare` on a user's data, which the commands and their twins share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evaluator.data.collecting import read_dataset
from evaluator.data.dataset import Dataset
from evaluator.data.ids import is_generated
from evaluator.data.layout import Content, Layout
from evaluator.errors import InputError
from evaluator.local.item_scores import labelled_scores, scores_of
from evaluator.local.items import BeforeSending, Item, ScoreFile
from evaluator.records import Json
from evaluator.reporting.comparing import ReportOptions, compare
from evaluator.reporting.flagging import DetectorScores
from evaluator.reporting.results import Comparison


def read_for(items: Sequence[Item], data: Any, layout: Layout, options: ReportOptions) -> Dataset:
    """Read what a comparison needs. Scores that were made elsewhere need no texts, so those are then not kept."""
    needs_texts = not all(isinstance(item.source, ScoreFile) for item in items)
    return labelled(data, layout, "text" if needs_texts else None, options.columns)


def labelled(data: Any, layout: Layout, content: Content | None, by: Sequence[str] = ()) -> Dataset:
    """Read data with its labels, unless it is a dataset already."""
    if not isinstance(data, Dataset):
        return read_dataset(data, layout, content, by=by)
    if layout != Layout():
        raise InputError("This data has been read already. Give `fields`, `human` and `label` to `read`.")
    if not len(data.labels):
        raise InputError("The data has no labels. If people wrote every text, read it with label='human'.")
    return data


def compare_items(
    items: Sequence[Item], dataset: Dataset, layout: Layout, options: ReportOptions, before_sending: BeforeSending
) -> tuple[Comparison, list[DetectorScores]]:
    """Return the report on some items, and their scores."""
    options.require_columns(dataset)
    scores, warnings = scores_of(items, dataset, layout, before_sending)
    return compare(replace(dataset, warnings=dataset.warnings + warnings), scores, options), scores


def compare_files(items: Sequence[Item], layout: Layout, options: ReportOptions) -> Comparison:
    """Return the report on files that hold both scores and labels, for the same texts in the same order."""
    datasets, scores = zip(*(labelled_scores(item, layout, options.columns) for item in items), strict=True)
    first = datasets[0]
    for item, dataset in zip(items, datasets, strict=True):
        is_alike = dataset.ids == first.ids and np.array_equal(dataset.labels, first.labels)
        if not is_alike or (dataset.text_hashes and first.text_hashes not in ([], dataset.text_hashes)):
            raise InputError(
                f"{item.name} and {items[0].name} list other texts. Give the labels of all as --data PATH."
            )
    warnings = list(dict.fromkeys(warning for dataset in datasets for warning in dataset.warnings))
    if len(items) > 1 and is_generated(first.ids[0]) and not first.text_hashes:
        warnings.append("The files have no ids, so their rows were taken to be for the same texts in the same order.")
    return compare(replace(first, warnings=warnings), scores, options)


def json_of_one(comparison: Comparison, detector: str | None = None) -> Json:
    """Return the JSON of `evaluate` and `metrics`: one detector's figures, beside the facts about the data."""
    result: Json = dict(comparison["detectors"][0])
    run = result.pop("run", None)
    about_run = {"detector": detector, "split": None, **run, "suites": {}} if run else {}
    about_data = {key: value for key, value in comparison.items() if key not in ("detectors", "differences", "metric")}
    return about_run | about_data | {key: value for key, value in result.items() if key not in ("rank", "rank_range")}
