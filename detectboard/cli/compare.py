"""`detectboard compare`: set detectors and files of scores against each other, on your own texts."""

from functools import partial
from typing import Annotated, Any, get_args

import typer

from detectboard.cli import options
from detectboard.cli.output import progress_bar
from detectors.protocol import Scale
from evaluator.errors import InputError

SCORES = "For a file of scores or an entry point"


def compare(
    items: Annotated[
        list[str],
        typer.Argument(
            metavar="ITEM...",
            help="A detector, as `evaluate` takes one, or a file of scores as FILE or FILE#COLUMN. Put NAME= before "
            "either to name it.",
        ),
    ],
    data: options.Data = None,
    field: options.Fields = None,
    human: options.Human = None,
    label: options.Label = None,
    scale: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]SCALE", help="probability, percent, logit or raw.", rich_help_panel=SCORES),
    ] = None,
    lower_is_machine: Annotated[
        bool, typer.Option("--lower-is-machine", help="Lower scores mean machine, in all.", rich_help_panel=SCORES)
    ] = False,
    lower_is_machine_for: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="The same, for one.", rich_help_panel=SCORES)
    ] = None,
    precision: options.Precision = "auto",
    sandbox: options.Sandbox = False,
    machine_class: options.MachineClasses = None,
    model: options.Models = None,
    settings: options.Settings = None,
    requirement: options.Requirements = None,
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
    """Rank any mix of detectors and files of scores on your own texts, and say whom each would accuse."""
    from detectboard import running
    from detectboard.arguments import item_named, parse_items, values_by_name
    from detectboard.cli.reports import Delivery, layout_of, report_options, thresholds_of
    from detectboard.naming import code_source, pin_detector
    from evaluator.data.reading import Location
    from evaluator.local.items import Item, ScoreFile
    from evaluator.local.run import LocalRun

    layout = layout_of(field, human, label)
    wanted = report_options(by, metric, max_fpr, cheating_rate, no_intervals=no_intervals)
    delivery = Delivery(data or items, as_json, format_name, report, figures)
    arguments = parse_items(items)
    if not data and any(argument.detector for argument in arguments):
        raise InputError("Give the texts for the detectors to score as --data PATH.")
    names = [argument.name for argument in arguments]
    thresholds = thresholds_of(threshold, names)
    scales: dict[str, Any] = values_by_name("--scale", scale or [], names)
    falling = {item_named(name, names) for name in lower_is_machine_for or []}
    with progress_bar() as bar:
        compared = []
        for name, detector, files, column in arguments:
            takes_declarations = bool(files or code_source(detector))
            own_scale = scales.get(name, scales.get("") if takes_declarations else None)
            _require_scale(own_scale, is_file=bool(files))
            is_falling = name in falling or (lower_is_machine and takes_declarations)
            source: ScoreFile | LocalRun
            if files:
                locations = list(map(Location, files))
                source = ScoreFile(locations, column or layout.column("score"), own_scale, not is_falling)
            else:
                spec = pin_detector(
                    detector,
                    machine_class or [],
                    model or [],
                    settings or [],
                    requirements=requirement or [],
                    scale=own_scale,
                    higher_is_machine=False if is_falling else None,
                )
                source = bar.following(LocalRun(spec, sandbox=sandbox, may_reduce=precision == "auto"))
            compared.append(Item(name, source, thresholds[name]))
        if data:
            dataset = running.read_for(compared, list(map(Location, data)), layout, wanted)
            comparison, _ = running.compare_items(compared, dataset, layout, wanted, partial(bar.announce, ask=not yes))
        else:
            comparison = running.compare_files(compared, layout, wanted)
    delivery.deliver(comparison, comparison)


def _require_scale(scale: str | None, *, is_file: bool) -> None:
    scales = [*get_args(Scale), "percent"] if is_file else list(get_args(Scale))
    if scale is not None and scale not in scales:
        kind = "a file" if is_file else "an entry point"
        raise InputError(f"The scale of {kind} is one of {', '.join(scales)}, not {scale!r:.40}.")
