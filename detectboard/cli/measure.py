"""`detectboard metrics`: measure scores that were made elsewhere."""

from typing import Annotated, Literal

import typer

from detectboard.cli import options


def metrics(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Tables of scores, with labels unless --data has those.")
    ],
    data: options.Data = None,
    field: options.Fields = None,
    human: options.Human = None,
    label: options.Label = None,
    scale: Annotated[
        Literal["probability", "percent", "logit", "raw"] | None,
        typer.Option(help="What the scores are. By default, probabilities if all lie in [0, 1]."),
    ] = None,
    lower_is_machine: Annotated[bool, typer.Option("--lower-is-machine", help="Lower scores mean machine.")] = False,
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
    """Report on scores that you have: the five metrics with intervals, whom they flag, and any breakdown."""
    from detectboard import running
    from detectboard.arguments import ItemArgument, with_names
    from detectboard.cli.reports import Delivery, layout_of, report_options, thresholds_of
    from evaluator.data.reading import Location
    from evaluator.local.items import Item, ScoreFile

    layout = layout_of(field, human, label)
    wanted = report_options(by, metric, max_fpr, cheating_rate, no_intervals=no_intervals)
    delivery = Delivery(data or files, as_json, format_name, report, figures)
    name = with_names([ItemArgument("", files=tuple(files))])[0].name
    file = ScoreFile(list(map(Location, files)), layout.column("score"), scale, higher_is_machine=not lower_is_machine)
    item = Item(name, file, thresholds_of(threshold, [name])[name])
    if data:
        dataset = running.read_for([item], list(map(Location, data)), layout, wanted)
        comparison, _ = running.compare_items([item], dataset, layout, wanted, before_sending=lambda sent: None)
    else:
        comparison = running.compare_files([item], layout, wanted)
    delivery.deliver(comparison, running.json_of_one(comparison))
