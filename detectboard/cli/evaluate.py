"""`detectboard evaluate`: check and score a detector on this machine."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from detectboard.cli import options
from detectboard.cli.output import print_json, print_summaries, progress_bar, warn
from evaluator.destination import check_file
from evaluator.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from evaluator.local.run import LocalRun
    from evaluator.records import Json


def evaluate(
    detector: options.Detector,
    data: options.Data = None,
    field: options.Fields = None,
    human: options.Human = None,
    label: options.Label = None,
    release: Annotated[
        Path | None, typer.Option(help="A release: its test split, or dev if that is not there.")
    ] = None,
    scores: Annotated[Path | None, typer.Option(help="Write label,score rows here, higher meaning machine.")] = None,
    precision: options.Precision = "auto",
    sandbox: options.Sandbox = False,
    machine_class: options.MachineClasses = None,
    model: options.Models = None,
    settings: options.Settings = None,
    requirement: options.Requirements = None,
    scale: options.ScaleOption = None,
    lower_is_machine: options.LowerIsMachine = False,
    yes: options.Yes = False,
    by: options.By = None,
    threshold: options.Thresholds = None,
    metric: options.Metric = "auroc",
    max_fpr: options.MaxFpr = "1%",
    cheating_rate: options.CheatingRate = "10%",
    no_intervals: options.NoIntervals = False,
    report: options.ReportFile = None,
    figures: options.Figures = None,
    format_name: options.Format = None,
    as_json: options.Json = False,
) -> None:
    """Check and score a detector on this machine, with the code that workers use."""
    from detectboard import running
    from detectboard.arguments import parse_items
    from detectboard.cli.reports import Delivery, layout_of, report_options, thresholds_of
    from detectboard.naming import pin_detector
    from evaluator.data.reading import Location
    from evaluator.local.items import Item
    from evaluator.local.run import LocalRun
    from evaluator.reporting.comparing import ReportOptions

    if bool(data) == bool(release):
        raise InputError("Give either --data FILE or --release DIR.")
    layout = layout_of(field, human, label)
    wanted = report_options(by, metric, max_fpr, cheating_rate, no_intervals=no_intervals)
    delivery = Delivery(data or [], as_json, format_name, report, figures)
    if release and (
        wanted != ReportOptions(by=[]) or any([field, human, label, threshold, report, figures, format_name])
    ):
        raise InputError("A release is reported as the board does it. For other options, give its file as --data.")
    if scores:
        check_file(scores, map(Path, data or []))
    (named,) = parse_items([detector])
    if named.files:
        raise InputError(f"{detector} is a file of scores, not a detector. Use `detectboard metrics` or `compare`.")
    spec = pin_detector(
        named.detector,
        machine_class or [],
        model or [],
        settings or [],
        requirements=requirement or [],
        scale=scale,
        higher_is_machine=False if lower_is_machine else None,
    )
    run = LocalRun(spec, sandbox=sandbox, may_reduce=precision == "auto")
    if release:
        _evaluate_release(detector, run, release, scores, as_json=as_json, yes=yes)
        return
    with progress_bar() as bar:
        item = Item(named.name, bar.following(run), thresholds_of(threshold, [named.name])[named.name])
        dataset = running.read_for([item], list(map(Location, data or [])), layout, wanted)
        comparison, (scored,) = running.compare_items(
            [item], dataset, layout, wanted, partial(bar.announce, ask=not yes)
        )
    if scores:
        _write_scores(scores, dataset.labels, scored.oriented)
    delivery.deliver(comparison, running.json_of_one(comparison, detector))
    if not as_json and not format_name:
        print(f"\nScored {_how(scored.run or {})}.")


def _evaluate_release(
    detector: str, run: LocalRun, folder: Path, scores: Path | None, *, as_json: bool, yes: bool
) -> None:
    """Evaluate by the board's rules, and warn of whatever would hold up a submission or leave it without a rank."""
    from evaluator.local.sending import outgoing
    from evaluator.local.targets import ReleaseSplit
    from evaluator.scoring.check import INVERTED_ADVICE

    target = ReleaseSplit(folder)
    with progress_bar() as bar:
        if not target.release.has_hidden and (sent := outgoing(run.spec, target.texts)):
            bar.announce(sent, ask=not yes)
        outcome = bar.following(run).score(target.texts, target.labels, target.release)
    score_scale = outcome.check.score_scale
    if outcome.check.inverted:
        warn([f"the polarity looks inverted, so a submission would wait for your confirmation. {INVERTED_ADVICE}"])
    warn(f"it {sentence}" for sentence in outcome.failed_tests())
    if scores:
        _write_scores(scores, target.labels, score_scale.oriented(outcome.scores))
    summaries = target.measure(outcome.scores, score_scale)
    if not as_json:
        print_summaries(summaries)
        print(f"Scored the {target.split_name} split {_how(outcome.to_json())}.")
        return
    (_, overall), *breakdown = summaries.items()
    print_json(
        {
            "detector": detector,
            "texts": len(target.texts),
            "split": target.split_name,
            **outcome.to_json(),
            "metrics": overall,
            "suites": {key: summary for key, summary in breakdown if "/" not in key},
            "slices": {key: summary for key, summary in breakdown if "/" in key},
        }
    )


def _write_scores(path: Path, labels: np.ndarray, scores: np.ndarray) -> None:
    with path.open("w") as file:
        file.write("label,score\n")
        file.writelines(f"{label},{score!r}\n" for label, score in zip(labels.tolist(), scores.tolist(), strict=True))


def _how(run: Json) -> str:
    """Say where and how the texts were scored."""
    words = f"on {run['device']}"
    if run["precision"]:
        words += f", in {run['precision']}, with {run['truncated_share']:.1%} of texts truncated"
    if not run["fits_in_fp32"]:
        words += ". The model does not fit in fp32, so it was not compared with that"
    return words
