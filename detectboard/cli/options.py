"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from detectors.protocol import Scale

CODE, DATA, REPORT = "For an entry point", "Reading the data", "The report"

Detector = Annotated[
    str,
    typer.Argument(
        help="A Hub id (org/name[@revision]), a folder or zip of weights, builtin:NAME, path.py:callable, "
        "SOURCE:module:callable for a zip, a wheel or a Hub repository, or an HTTP detector as http:NAME or path.toml."
    ),
]
MachineClasses = Annotated[list[str] | None, typer.Option(help="A classifier's class that means machine.")]
Models = Annotated[
    list[str] | None,
    typer.Option(help="A Hub id or folder in place of a built-in's model, or a model that code loads."),
]
Settings = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A built-in's setting.")]
Requirements = Annotated[list[str] | None, typer.Option(help="A package that it needs.", rich_help_panel=CODE)]
ScaleOption = Annotated[Scale | None, typer.Option(help="What its scores are.", rich_help_panel=CODE)]
LowerIsMachine = Annotated[bool, typer.Option("--lower-is-machine", rich_help_panel=CODE)]
Precision = Annotated[Literal["auto", "fp32"], typer.Option(help="auto uses 16 bits where harmless.")]
Sandbox = Annotated[bool, typer.Option("--sandbox", help="Run it in the sandbox, as a worker would.")]
Yes = Annotated[bool, typer.Option("--yes", help="Send texts to an HTTP detector without asking first.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]

Data = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATH",
        help="A table, a folder or zip of documents, a pattern, or hf://datasets/org/name. May be repeated.",
        rich_help_panel=DATA,
    ),
]
Fields = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ROLE=COLUMN",
        help="The column that has a role, such as text, label, id, group or score. For two texts in one record, name "
        "both human and machine.",
        rich_help_panel=DATA,
    ),
]
Human = Annotated[
    list[str] | None,
    typer.Option(
        metavar="VALUE", help="A label or folder that means human. Every other means machine.", rich_help_panel=DATA
    ),
]
Label = Annotated[
    Literal["human", "machine"] | None, typer.Option(help="The label of every text.", rich_help_panel=DATA)
]

By = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN",
        help="Break the figures down by a column, or by two as A,B for a matrix.",
        rich_help_panel=REPORT,
    ),
]
Thresholds = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[NAME=]T",
        help="Flag a score of T or more. By default, a probability above 0.5 is flagged.",
        rich_help_panel=REPORT,
    ),
]
Metric = Annotated[
    str,
    typer.Option(
        help="What ranks, and fills breakdowns: auroc, auprc, eer, brier, fpr_at_95_tpr, tpr_at_5_fpr or tpr_at_1_fpr.",
        rich_help_panel=REPORT,
    ),
]
MaxFpr = Annotated[
    str,
    typer.Option(metavar="RATE", help="The rate of false accusations to find a threshold for.", rich_help_panel=REPORT),
]
CheatingRate = Annotated[
    str,
    typer.Option(
        metavar="RATE",
        help="The share of texts taken to be a machine's, to tell how many of the accused are innocent.",
        rich_help_panel=REPORT,
    ),
]
NoIntervals = Annotated[
    bool, typer.Option("--no-intervals", help="Give point values alone, which is faster.", rich_help_panel=REPORT)
]
ReportFile = Annotated[
    Path | None, typer.Option(metavar="OUT.html", help="Write a printable report.", rich_help_panel=REPORT)
]
Figures = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Write each figure as SVG and PDF.", rich_help_panel=REPORT)
]
Format = Annotated[
    Literal["latex", "markdown", "csv"] | None,
    typer.Option("--format", help="Print the tables in this format.", rich_help_panel=REPORT),
]
