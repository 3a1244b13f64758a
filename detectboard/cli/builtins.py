"""`detectboard detectors` and `detectboard train`: list the built-ins, and train one."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from detectboard.cli import options
from detectboard.cli.output import print_json, print_table, progress_bar, warn
from detectors.registry import BUILTINS
from evaluator.destination import check_destination
from evaluator.errors import InputError


def detectors(as_json: options.Json = False) -> None:
    """List the built-in detectors. Each is evaluated as builtin:NAME. With --json, their settings too."""
    if not as_json:
        rows = (
            [name, builtin.family, "yes" if builtin.must_train({}) else "", builtin.description]
            for name, builtin in BUILTINS.items()
        )
        print_table(["Name", "Family", "Trained", ""], rows)
        return
    described = [
        {
            "name": name,
            "title": builtin.title,
            "description": builtin.description,
            "family": builtin.family,
            "languages": builtin.languages,
            "model": next(iter(builtin.models), None),
            "models": builtin.models,
            "trainable": bool(builtin.trainer),
            "needs_training": builtin.must_train({}),
            "settings": builtin.settings | builtin.options,
        }
        for name, builtin in BUILTINS.items()
    ]
    print_json(described)


def train(
    name: Annotated[str, typer.Argument(help="A built-in, as `detectboard detectors` lists it.")],
    out: Annotated[Path, typer.Option(help="A new folder for the trained detector.")],
    data: options.Data = None,
    field: options.Fields = None,
    human: options.Human = None,
    label: options.Label = None,
    release: Annotated[Path | None, typer.Option(help="A release. Only its public splits are read.")] = None,
    model: options.Models = None,
    settings: options.Settings = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1)] = 42,
    as_json: options.Json = False,
) -> None:
    """Train a built-in on your own texts, by default with its paper's settings."""
    from detectboard.cli.reports import layout_of
    from detectboard.naming import assignments
    from detectboard.training import pin_training, training_examples
    from evaluator.data.collecting import read_dataset
    from evaluator.data.reading import Location
    from evaluator.release.folder import Release
    from evaluator.scoring.training import public_examples

    name = name.removeprefix("builtin:")
    training = pin_training(name, model or [], assignments(settings or []), seed)
    if data and not release:
        layout = layout_of(field, human, label)
        dataset = read_dataset(list(map(Location, data)), layout, "text")
        examples = training_examples(dataset, is_human_named=bool(human))
        warn(dataset.warnings)
    elif release and not data:
        examples = public_examples(Release.open(release))
    else:
        raise InputError("Give either --data FILE or --release DIR.")
    check_destination(out, replaced=True)
    with progress_bar(lines=True) as bar:
        training = replace(training, on_stage=bar.stage, on_progress=bar.progress, on_log=bar.log)
        record = training.write(examples, out.resolve())
    if as_json:
        print_json({"name": name, "out": str(out), **record.to_json()})
    else:
        print(f"Trained {name} on {record.human:,} human and {record.machine:,} machine texts, into {out}.")
