"""Getting the scores of a comparison's items: reading those in files, and running the detectors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detectors.protocol import Scale
from evaluator.data.collecting import collect
from evaluator.data.dataset import Dataset
from evaluator.data.joining import join_scores
from evaluator.data.layout import Layout
from evaluator.data.reading import Reader
from evaluator.data.wording import counted
from evaluator.errors import InputError
from evaluator.local.items import BeforeSending, Item, ScoreFile
from evaluator.metrics.scale import ScoreScale
from evaluator.reporting.flagging import DetectorScores, require_fitting_threshold


def scores_of(
    items: Sequence[Item], dataset: Dataset, layout: Layout, before_sending: BeforeSending
) -> tuple[list[DetectorScores], list[str]]:
    """Return every item's scores, and warnings about them.

    Whatever can fail quickly goes first. Detectors then score only the texts that all the files cover.
    """
    warnings: list[str] = []
    by_name: dict[str, DetectorScores] = {}
    is_covered = np.ones(len(dataset), dtype=bool)
    for item in items:
        if isinstance(item.source, ScoreFile):
            joined = join_scores(item.name, item.source.data, item.source.column, dataset, layout)
            by_name[item.name] = with_scale(item, item.source, joined.scores, joined.has_percentages)
            warnings += joined.warnings
            is_covered &= ~np.isnan(joined.scores)
    if not is_covered.any():
        raise InputError("No text has a score in every file, so they cannot be compared.")
    if runs := [(item, item.source) for item in items if not isinstance(item.source, ScoreFile)]:
        from evaluator.local.item_runs import run_all  # running a detector takes much that is slow to import

        covered = dataset.take(np.flatnonzero(is_covered))
        for scored in run_all(runs, covered, before_sending, warnings, is_alone=len(items) == 1):
            scores = np.full(len(dataset), np.nan)
            scores[is_covered] = scored.scores
            by_name[scored.name] = replace(scored, scores=scores)
    return [by_name[item.name] for item in items], warnings


def labelled_scores(item: Item, layout: Layout, by: Sequence[str]) -> tuple[Dataset, DetectorScores]:
    """Read a file that holds both scores and labels."""
    assert isinstance(item.source, ScoreFile)
    if not layout.is_paired:
        layout = replace(layout, fields={**layout.fields, "score": item.source.column})
    with Reader(item.source.data, layout, "score", with_labels=True) as reader:
        dataset = collect(reader, by)
    assert dataset.scores is not None
    if len(reader.files) > 1:
        files = counted([file.name for file in reader.files], "file")
        dataset.warnings.append(f"{files} are pooled as one detector's scores. To rank several, use `compare`.")
    if missing := [dataset.ids[row] for row in np.flatnonzero(np.isnan(dataset.scores)).tolist()]:
        if len(missing) == len(dataset):
            raise InputError(f"Every score of {item.name} is missing.")
        dataset.warnings.append(f"{item.name} is missing the score of {counted(missing, 'text')}.")
    return dataset, with_scale(item, item.source, dataset.scores, reader.has_percentages)


def with_scale(item: Item, file: ScoreFile, scores: np.ndarray, has_percentages: bool) -> DetectorScores:
    """Settle what a file's numbers are. Those that fall for machine text are raw unless declared otherwise."""
    threshold = item.threshold
    is_percent = has_percentages or file.scale == "percent"
    if is_percent and not has_percentages:
        scores = scores / 100
    if is_percent and threshold is not None and threshold > 1:
        threshold /= 100
    in_range = np.nanmin(scores) >= 0 and np.nanmax(scores) <= 1
    scale: Scale = "probability"
    if file.scale not in (None, "percent"):
        scale = file.scale
    elif not is_percent and not (in_range and file.higher_is_machine):
        scale = "raw"
    may_be_percent = scale == "raw" and not file.scale and np.nanmin(scores) >= 0 and 10 < np.nanmax(scores) <= 100
    if may_be_percent and threshold is not None and 0 < threshold < 1:
        raise InputError(
            f"The scores of {item.name} run up to {np.nanmax(scores):g}, and its threshold is {threshold:g}. "
            "If they are percentages, say so with --scale percent, and otherwise pass --scale raw."
        )
    if scale == "probability" and not in_range:
        what = "0 to 100%, so they are not percentages" if is_percent else "[0, 1], so they are not probabilities"
        raise InputError(f"{item.name} has scores outside {what}.")
    score_scale = ScoreScale(scale, file.higher_is_machine)
    if threshold is not None:
        require_fitting_threshold(item.name, threshold, score_scale)
    return DetectorScores(item.name, scores, score_scale, threshold)
