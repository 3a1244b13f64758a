"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from detectors.protocol import Scale

CODE = "For an entry point"

Detector = Annotated[
    str,
    typer.Argument(
        help="A Hub id (org/name[@revision]), a folder or zip of weights, builtin:NAME, path.py:callable, "
        "or SOURCE:module:callable for a zip, a wheel or a Hub repository."
    ),
]
Data = Annotated[Path | None, typer.Option(help="A table with text and label columns, and optionally group.")]
MachineClasses = Annotated[list[str] | None, typer.Option(help="A classifier's class that means machine.")]
Models = Annotated[
    list[str] | None,
    typer.Option(help="A Hub id or folder in place of a built-in's model, or a model that code loads."),
]
Settings = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A built-in's setting.")]
Requirements = Annotated[list[str] | None, typer.Option(help="A package that it needs.", rich_help_panel=CODE)]
ScaleOption = Annotated[Scale | None, typer.Option(help="What its scores are.", rich_help_panel=CODE)]
LowerIsMachine = Annotated[bool, typer.Option("--lower-is-machine", rich_help_panel=CODE)]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
