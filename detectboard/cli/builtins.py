"""`detectboard detectors` and `detectboard train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from detectboard.cli import options
from detectboard.cli.output import print_json, print_table, progress_bar
from detectors.registry import BUILTINS
from evaluator.destination import check_destination
from evaluator.errors import InputError


def detectors(as_json: options.Json = False) -> None:
    """List the built-in detectors. Each is evaluated as builtin:NAME. With --json, their settings too."""
    rows: list[dict[str, Any]] = [
        {"name": name, "title": b.title, "description": b.description, "family": b.family}
        | {"model": next(iter(b.models), None), "models": b.models, "trainable": bool(b.trainer)}
        | {"needs_training": b.must_train({}), "settings": b.settings | b.options}
        for name, b in BUILTINS.items()
    ]
    if as_json:
        print_json(rows)
    else:
        cells = ([r["name"], r["family"], "yes" if r["needs_training"] else "", r["description"]] for r in rows)
        print_table(["Name", "Family", "Trained", ""], cells)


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
    from detectboard.cli.naming import assignments, explaining_paths, source_of
    from detectors.examples import Examples
    from evaluator.local.targets import DataFile
    from evaluator.packages.builtins import configured, member_named, pin_builtin
    from evaluator.release.folder import Release
    from evaluator.scoring.training import Training, public_examples

    member = member_named(name := name.removeprefix("builtin:"))
    if not member.trainer:
        raise InputError(f"{name} has nothing to learn. Evaluate it as builtin:{name}.")
    if data and not release:
        examples = Examples(DataFile(data).labelled())
    elif release and not data:
        examples = public_examples(Release.open(release))
    else:
        raise InputError("Give either --data FILE or --release DIR.")
    chosen = configured(name, member.settings | member.options, assignments(settings or []))
    with explaining_paths(*model or []):
        own_options = {key: value for key, value in chosen.items() if key in member.options}
        spec = pin_builtin(name, list(map(source_of, model or [])), own_options)
    check_destination(out, replaced=True)
    with progress_bar(lines=True) as bar:
        own = {key: value for key, value in chosen.items() if key in member.settings}
        record = Training(spec, own, seed, bar.stage, bar.progress, bar.log).write(examples, out.resolve())
    if as_json:
        print_json({"name": name, "out": str(out), **record.to_json()})
    else:
        print(f"Trained {name} on {record.human:,} human and {record.machine:,} machine texts, into {out}.")
