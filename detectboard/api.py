"""The commands' twins: `read`, `score`, `evaluate`, `compare` and `train`."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from detectboard import running
from detectboard.arguments import ItemArgument, item_named, parse_item, with_names
from detectboard.loading import LoadedDetector, announce, load, run_of
from detectboard.report import Report
from detectboard.training import pin_training, training_examples
from detectors.protocol import Detector
from evaluator.data.advice import LayoutError, worded_for
from evaluator.data.collecting import read_dataset
from evaluator.data.dataset import Dataset
from evaluator.data.layout import ClassName, Layout
from evaluator.data.options import parse_layout, parse_number
from evaluator.data.reading import Reader, as_locations
from evaluator.data.wording import some_of
from evaluator.destination import check_destination
from evaluator.errors import InputError
from evaluator.local.items import Item, ScoreFile
from evaluator.local.run import LocalRun
from evaluator.local.streaming import score_all
from evaluator.packages.spec import Option
from evaluator.reporting.breakdown import parse_breakdowns
from evaluator.reporting.comparing import ReportOptions
from evaluator.reporting.results import Comparison

# A path or a list of them, a list of texts or records, a dictionary of lists, a data frame, or what `read` returned.
Data = Any
# A name that the command line takes, what `load` returned, or any function from a list of texts to their scores.
DetectorLike = str | os.PathLike[str] | LoadedDetector | Detector
# A detector, or scores: a file, a `ScoreFile`, a frame with `id` and `score`, or one number for each text in order.
ItemLike = Any
Labels = str | int | Sequence[str | int]
By = str | Sequence[str | Sequence[str]]
Thresholds = float | str | Mapping[str, float | str] | None


def read(
    data: Data, *, fields: Mapping[str, str] | None = None, human: Labels = (), label: ClassName | None = None
) -> Dataset:
    """Read texts with their `ids`, `labels` (1 is machine), `groups` and other `columns`. Labels may be lacking.

    `fields` maps roles, such as "text", to columns. `human` is the label value that means human, or several. `label` is
    the label of every text.
    """
    layout = _layout(fields, human, label)
    with worded_for("python"):
        try:
            dataset = read_dataset(data, layout, "text", by=None)
        except LayoutError as error:
            if not error.lacks_only_labels(layout):
                raise
            dataset = read_dataset(data, layout, "text", by=None, with_labels=False)
    _warn(dataset.warnings)
    return dataset


def score(
    detector: DetectorLike,
    data: Data,
    *,
    out: str | os.PathLike[str] | None = None,
    fields: Mapping[str, str] | None = None,
) -> list[float]:
    """Return each text's score, in order and higher for machine text: a probability, unless its scores are raw.

    With `out`, they are also written there with their ids, and an interrupted run goes on where it stopped.
    """
    if isinstance(data, Dataset):
        data = {"id": data.ids, "text": data.texts}
    with worded_for("python"), Reader(data, _layout(fields, (), None), "text", with_labels=False) as reader:
        scored = score_all(_run(detector), reader, Path(out) if out else None, announce, keeps_scores=True)
    _warn(scored.warnings)
    return scored.scores


def evaluate(
    detector: ItemLike,
    data: Data,
    *,
    fields: Mapping[str, str] | None = None,
    human: Labels = (),
    label: ClassName | None = None,
    by: By = (),
    threshold: Thresholds = None,
    metric: str = "auroc",
    max_fpr: float | str = 0.01,
    cheating_rate: float | str = 0.1,
    intervals: bool = True,
) -> Report:
    """Report on one detector, or one set of scores. The arguments are those of `compare`."""
    options = _options(by, metric, max_fpr, cheating_rate, has_intervals=intervals)
    comparison = _compare([("", detector)], data, _layout(fields, human, label), threshold, options)
    named = detector.name if isinstance(detector, LoadedDetector) else detector
    name = os.fspath(named) if isinstance(named, str | os.PathLike) else comparison["detectors"][0]["name"]
    return Report(comparison, running.json_of_one(comparison, name), _source(data))


def compare(
    items: Mapping[str, ItemLike] | Sequence[ItemLike],
    data: Data,
    *,
    fields: Mapping[str, str] | None = None,
    human: Labels = (),
    label: ClassName | None = None,
    by: By = (),
    threshold: Thresholds = None,
    metric: str = "auroc",
    max_fpr: float | str = 0.01,
    cheating_rate: float | str = 0.1,
    intervals: bool = True,
) -> Report:
    """Rank detectors and sets of scores by `metric`, on the texts that all of them scored.

    `items` is a list, or a dictionary by name. `fields`, `human` and `label` are as for `read`. `by` lists the columns
    to break the figures down by, and a pair of columns gives a matrix. A score of `threshold` or more is flagged, which
    may be a dictionary by name; by default, a probability above 0.5 is. The report finds a threshold that is safe at
    `max_fpr`, and says how many of the accused are innocent at `cheating_rate`.
    """
    if isinstance(items, str) or not isinstance(items, Mapping | Sequence) or not items:
        raise InputError("`compare` takes a list of detectors or scores, or a dictionary of them by name.")
    named = list(items.items()) if isinstance(items, Mapping) else [("", item) for item in items]
    options = _options(by, metric, max_fpr, cheating_rate, has_intervals=intervals)
    comparison = _compare(named, data, _layout(fields, human, label), threshold, options)
    return Report(comparison, dict(comparison), _source(data))


def train(
    name: str,
    data: Data,
    *,
    out: str | os.PathLike[str],
    fields: Mapping[str, str] | None = None,
    human: Labels = (),
    models: Sequence[str] = (),
    settings: Mapping[str, Option] | None = None,
    seed: int = 42,
) -> LoadedDetector:
    """Train a built-in, such as "tfidf", into the new folder `out`, and return the trained detector."""
    as_typed = {key: str(value) for key, value in (settings or {}).items()}
    training = pin_training(name.removeprefix("builtin:"), list(map(str, models)), as_typed, seed)
    layout = _layout(fields, human, None)
    with worded_for("python"):
        dataset = running.labelled(data, layout, "text")
    examples = training_examples(dataset, is_human_named=bool(layout.human))
    _warn(dataset.warnings)
    check_destination(Path(out), replaced=True)
    training.write(examples, Path(out).resolve())
    return load(Path(out).resolve())


def _compare(
    named: list[tuple[str, ItemLike]], data: Data, layout: Layout, threshold: Thresholds, options: ReportOptions
) -> Comparison:
    names = [each.name for each in with_names([_argument(str(name), item) for name, item in named])]
    given = threshold if isinstance(threshold, Mapping) else dict.fromkeys(names, threshold)
    thresholds = {
        item_named(name, names): parse_number(value, "A threshold")
        for name, value in given.items()
        if value is not None
    }
    items = [
        Item(name, _source_of(item, layout), thresholds.get(name)) for name, (_, item) in zip(names, named, strict=True)
    ]
    with worded_for("python"):
        dataset = running.read_for(items, data, layout, options)
        comparison, _ = running.compare_items(items, dataset, layout, options, announce)
    _warn(comparison["warnings"], stacklevel=4)
    return comparison


def _argument(name: str, item: ItemLike) -> ItemArgument:
    """Describe an item as the command line would have, which is what its default name comes from."""
    item = item.data if isinstance(item, ScoreFile) else item
    if isinstance(item, str | os.PathLike):
        return parse_item(os.fspath(item), name)
    if isinstance(item, LoadedDetector):
        return ItemArgument(name, item.name)
    if callable(item):
        return ItemArgument(name, getattr(item, "__name__", type(item).__name__).strip("<>"))
    return ItemArgument(name, "scores")


def _source_of(item: ItemLike, layout: Layout) -> LocalRun | ScoreFile:
    if isinstance(item, ScoreFile):
        return item
    if isinstance(item, str | os.PathLike) and (argument := parse_item(os.fspath(item))).files:
        return ScoreFile(argument.files[0], argument.column or layout.column("score"))
    if callable(item) or isinstance(item, str | os.PathLike):
        return _run(item)
    return ScoreFile(item)


def _run(detector: DetectorLike) -> LocalRun:
    if isinstance(detector, str | os.PathLike):
        return load(detector).run
    if not callable(detector):
        raise InputError(f"A detector is a name or a function of a list of texts, not {type(detector).__name__}.")
    return detector.run if isinstance(detector, LoadedDetector) else run_of(detector)


def _layout(fields: Mapping[str, str] | None, human: Labels, label: ClassName | None) -> Layout:
    return parse_layout(fields or {}, [human] if isinstance(human, str | int) else human, label)


def _options(
    by: By, metric: str, max_fpr: float | str, cheating_rate: float | str, *, has_intervals: bool
) -> ReportOptions:
    breakdowns = parse_breakdowns([by] if isinstance(by, str) else by)
    return ReportOptions(
        breakdowns,
        metric,
        parse_number(max_fpr, "max_fpr"),
        parse_number(cheating_rate, "cheating_rate"),
        has_intervals,
    )


def _source(data: Data) -> str:
    return some_of([Path(location).name for location in as_locations(data)]) or "the data given"


def _warn(messages: Iterable[str], stacklevel: int = 3) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=stacklevel)
