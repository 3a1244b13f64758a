"""Turning a private test's scores into its result, with the report that `compare` makes."""

import csv
import io
import json
import math
from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePath
from typing import Any, get_args

import numpy as np

from evaluator.data.dataset import Dataset
from evaluator.data.layout import CLASS_NAMES
from evaluator.data.wording import some_of
from evaluator.errors import InputError
from evaluator.local.item_runs import outside_its_languages
from evaluator.local.item_scores import with_scale
from evaluator.local.items import FileScale, Item, ScoreFile
from evaluator.local.upload_records import DATASET, StoredDataset
from evaluator.metrics.names import OVERALL
from evaluator.reporting.breakdown import cells_of, parse_breakdowns
from evaluator.reporting.comparing import ReportOptions, compare
from evaluator.reporting.document import as_page
from evaluator.reporting.escaping import spreadsheet_text
from evaluator.reporting.flagging import DetectorScores, Flagger, require_fitting_threshold
from leaderboard.private_tests import records
from leaderboard.private_tests.models import Kind, PrivateTest, Step
from leaderboard.private_tests.records import FlaggedText, OnTheBoard, Outcome, Plan
from leaderboard.submissions.models import Run

MAX_SLICES = 300


def check_plan(plan: Plan, stored: StoredDataset, detectors: dict[str, int]) -> None:
    """Refuse whatever would make the report fail, before any detector is run."""
    files = _file_scores(plan, stored, detectors)
    names = [*detectors, *(file.name for file in files)]
    if unknown := [
        name for name in plan.items if name and name not in (*names, *(each.file for each in stored.score_files))
    ]:
        raise InputError(f"Nothing in the test is called {unknown[0]!r:.60}. It has: {some_of(names, 20)}.")
    if files and np.isnan(np.stack([file.scores for file in files])).any(axis=0).all():
        raise InputError("No text has a score in every file, so they cannot be compared.")
    runs = Run.objects.in_bulk(detectors.values())
    for name, run in detectors.items():
        if (threshold := plan.options_of(name).threshold) is not None:
            require_fitting_threshold(name, threshold, runs[run].score_scale)
    # Any text will do to tell whether the slices are too many, since lengths come in only four.
    if len(cells_of(stored.with_texts(["text"] * len(stored.ids)), _options(plan).by)) > MAX_SLICES:
        raise InputError(f"Those breakdowns give over {MAX_SLICES} slices. Choose columns with fewer values.")


def write_result(test: PrivateTest) -> None:
    """Compare whatever was scored, and store the result. Raises `InputError` if nothing was."""
    folder = test.folder
    plan, stored = folder.record(records.PLAN, Plan), folder.record(DATASET, StoredDataset)
    dataset = stored.with_texts(folder.texts(len(stored.ids)))
    steps = list(test.steps.filter(kind=Kind.SCORE).select_related("run__submission"))
    detectors, board = [], {}
    for step in steps:
        if step.failed:
            dataset.warnings.append(f"{step.detector} is left out. {step.failed}")
        else:
            detectors.append(_detector_scores(step, plan, dataset))
            if step.run and (figures := _on_the_board(step.run, plan.options_of(step.detector).threshold)):
                board[step.detector] = figures
    detectors += _file_scores(plan, stored, [step.detector for step in steps])
    dataset.warnings.extend(warning for file in stored.score_files for warning in file.warnings)
    if not detectors:
        raise InputError(f"No detector could score these texts. {steps[0].failed}")
    comparison = compare(dataset, detectors, _options(plan))
    is_compared = ~np.isnan(np.sum([np.abs(detector.scores) for detector in detectors], axis=0))
    flagged = {detector.name: _flagged(detector, dataset, is_compared) for detector in detectors}
    folder.write(records.COMPARISON, json.dumps(comparison))
    folder.write(records.OUTCOME, Outcome(flagged=flagged, board=board).model_dump_json())
    folder.write(records.SCORES, _scores_table(dataset, detectors))
    folder.write(records.REPORT, as_page(comparison, test.name))


def _options(plan: Plan) -> ReportOptions:
    return ReportOptions(parse_breakdowns(plan.by), max_fpr=plan.max_fpr, cheating_rate=plan.cheating_rate)


def _file_scores(plan: Plan, stored: StoredDataset, taken: Collection[str]) -> list[DetectorScores]:
    """Return the scores of each uploaded file, named by its stem unless something else has that name."""
    stems = [PurePath(file.file).stem for file in stored.score_files]
    scored = []
    for stem, file in zip(stems, stored.score_files, strict=True):
        name = stem if stems.count(stem) == 1 and stem not in taken else f"{file.file} (file)"
        options = plan.options_of(file.file if file.file in plan.items else name)
        scale: Any = options.scale
        if scale not in (None, *get_args(FileScale)):
            raise InputError(f"The scale of a file is one of {', '.join(get_args(FileScale))}, not {scale!r:.40}.")
        source = ScoreFile(None, scale=scale, higher_is_machine=not options.lower_is_machine)
        scores = np.array(file.scores, dtype=float)
        scored.append(with_scale(Item(name, source, options.threshold), source, scores, file.has_percentages))
    return scored


def _detector_scores(step: Step, plan: Plan, dataset: Dataset) -> DetectorScores:
    """Return an entry's scores as `compare` would have them. Raw ones are flagged at the board's threshold."""
    stored = step.test.folder.record(records.scores_name(step.pk), records.EntryScores)
    score_scale = stored.score_scale
    threshold = plan.options_of(step.detector).threshold
    if threshold is None and score_scale.scale == "raw" and stored.board_threshold is not None:
        just_above = math.nextafter(stored.board_threshold, math.inf)  # the board flags above, and a report from
        threshold = just_above if score_scale.higher_is_machine else -just_above
    detector = DetectorScores(step.detector, np.array(stored.scores), score_scale, threshold)
    return replace(
        detector, no_verdict=outside_its_languages(step.detector, stored.languages, dataset, dataset.warnings)
    )


def _on_the_board(run: Run, own_threshold: float | None) -> OnTheBoard | None:
    if not (result := run.results.filter(slice=OVERALL).defer("replicates", "placements", "curves").first()):
        return None
    rates = result.details["dev" if run.score_scale.scale == "raw" else "half"] if own_threshold is None else None
    auroc = result.metrics["auroc"]
    flagged = rates["flagged"]["value"] if rates and rates["flagged"] else None
    return OnTheBoard(entry=run.pk, auroc=auroc["value"] if auroc else None, flagged=flagged)


def _shown_scores(detector: DetectorScores) -> np.ndarray:
    """Return the numbers that a threshold applies to: probabilities, or else the detector's own."""
    return detector.scores if detector.probabilities is None else detector.probabilities


def _flagged(detector: DetectorScores, dataset: Dataset, is_compared: np.ndarray) -> list[FlaggedText]:
    """List the flagged texts, with the false accusations first and the highest score first among each."""
    flagger, scores = Flagger(detector), _shown_scores(detector)
    rows = (flagger.flagged_rows(np.flatnonzero(is_compared & (dataset.labels == label))) for label in (0, 1))
    return [
        FlaggedText(row, dataset.ids[row], label, float(scores[row])) for label, some in enumerate(rows) for row in some
    ]


def _scores_table(dataset: Dataset, detectors: list[DetectorScores]) -> str:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(["id", "label", *(spreadsheet_text(detector.name) for detector in detectors)])
    columns = [_shown_scores(detector).tolist() for detector in detectors]
    for name, label, *scores in zip(dataset.ids, dataset.labels.tolist(), *columns, strict=True):
        writer.writerow(
            [spreadsheet_text(name), CLASS_NAMES[label], *("" if math.isnan(each) else each for each in scores)]
        )
    return out.getvalue()
