"""`detectboard score`: write a detector's score for each text, with no labels needed."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from detectboard.cli import options
from detectboard.cli.output import note, print_json, progress_bar, warn
from evaluator.errors import Failure, InputError


def score(
    detector: options.Detector,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A .csv, .jsonl or .parquet file, or .json for RAID's predictions.")
    ],
    data: options.Data = None,
    field: options.Fields = None,
    human: options.Human = None,
    label: options.Label = None,
    precision: options.Precision = "auto",
    sandbox: options.Sandbox = False,
    machine_class: options.MachineClasses = None,
    model: options.Models = None,
    settings: options.Settings = None,
    requirement: options.Requirements = None,
    scale: options.ScaleOption = None,
    lower_is_machine: options.LowerIsMachine = False,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Write each text's id and score, higher meaning machine. Run it again after an interruption, and it goes on."""
    from detectboard.cli.reports import layout_of
    from detectboard.naming import pin_detector
    from evaluator.data.reading import Location, Reader
    from evaluator.data.wording import number_of
    from evaluator.local.run import LocalRun
    from evaluator.local.streaming import progress_file_of, score_all

    if not data:
        raise InputError("Give the texts as --data PATH.")
    layout = layout_of(field, human, label)
    spec = pin_detector(
        detector,
        machine_class or [],
        model or [],
        settings or [],
        requirements=requirement or [],
        scale=scale,
        higher_is_machine=False if lower_is_machine else None,
    )
    try:
        with (
            progress_bar(lines=True) as bar,
            Reader(list(map(Location, data)), layout, "text", with_labels=False) as reader,
        ):
            run = bar.following(LocalRun(spec, sandbox=sandbox, may_reduce=precision == "auto"))
            scored = score_all(run, reader, out, partial(bar.announce, ask=not yes))
    except KeyboardInterrupt, Failure:
        if progress_file_of(out).exists():
            note(f"The scores so far are in {progress_file_of(out)}. Run the same command again to go on.")
        raise
    warn(scored.warnings)
    if as_json:
        facts = {"texts": scored.texts, "scored": scored.scored, "scale": scored.scale, "warnings": scored.warnings}
        print_json({"detector": detector, "out": str(out), **facts})
    else:
        kind = {"probability": "probabilities", "logit": "logits"}.get(scored.scale, "raw scores")
        print(f"Wrote {number_of(scored.texts, 'score')} to {out}, as {kind} that are higher for machine text.")
