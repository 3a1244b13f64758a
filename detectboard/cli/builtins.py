"""`detectboard detectors` and `detectboard train`: list the built-ins, and train one."""

from pathlib import Path
from typing import Annotated

import typer

from detectboard.cli import options
from detectboard.cli.output import print_json, print_table, progress_bar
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
    release: Annotated[Path | None, typer.Option(help="A release. Only its public splits are read.")] = None,
    model: options.Models = None,
    settings: options.Settings = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1)] = 42,
    as_json: options.Json = False,
) -> None:
    """Train a built-in on your own texts, by default with its paper's settings."""
    from detectboard.naming import assignments, explaining_paths, source_of
    from detectors.examples import Examples
    from evaluator.local.targets import DataFile
    from evaluator.packages.builtins import builtin_named, parse_settings, pin_builtin
    from evaluator.release.folder import Release
    from evaluator.scoring.training import Training, public_examples

    name = name.removeprefix("builtin:")
    builtin = builtin_named(name)
    if not builtin.trainer:
        raise InputError(f"{name} has nothing to learn. Evaluate it as builtin:{name}.")
    if data and not release:
        examples = Examples(DataFile(data).labelled())
    elif release and not data:
        examples = public_examples(Release.open(release))
    else:
        raise InputError("Give either --data FILE or --release DIR.")
    chosen = parse_settings(name, builtin.settings | builtin.options, assignments(settings or []))
    with explaining_paths(*model or []):
        scoring_options = {key: value for key, value in chosen.items() if key in builtin.options}
        spec = pin_builtin(name, list(map(source_of, model or [])), scoring_options)
    check_destination(out, replaced=True)
    with progress_bar(lines=True) as bar:
        training_settings = {key: value for key, value in chosen.items() if key in builtin.settings}
        training = Training(spec, training_settings, seed, on_stage=bar.stage, on_progress=bar.progress, on_log=bar.log)
        record = training.write(examples, out.resolve())
    if as_json:
        print_json({"name": name, "out": str(out), **record.to_json()})
    else:
        print(f"Trained {name} on {record.human:,} human and {record.machine:,} machine texts, into {out}.")
