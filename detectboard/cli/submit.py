"""`detectboard submit` and `detectboard status`."""

import tempfile
import time
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Annotated, Any, Literal

import typer

from detectboard.cli import options
from detectboard.cli.output import note, print_json, print_summaries, print_table, printable, progress_bar
from detectboard.cli.server import LOCAL, Server, ServerOption, TokenOption, UnreachableError
from evaluator.errors import InputError

POLL_SECONDS = 1
MAX_OUTAGE_SECONDS = 300
WORKING = ("queued", "training", "checking", "scoring")

Wait = Annotated[bool, typer.Option("--wait", help="Follow the run, and exit with 1 unless it is ranked.")]


def submit(
    detector: options.Detector,
    name: Annotated[str | None, typer.Option(help="Use a name again to enter a new version.")] = None,
    description: str | None = None,
    trained_on: Annotated[
        list[str] | None, typer.Option(help="A source of the release that it was trained on, or none. May be repeated.")
    ] = None,
    training_data: Annotated[str | None, typer.Option(help="Its other training data, in words.")] = None,
    family: str | None = None,
    licence: str | None = None,
    team: str | None = None,
    private: Annotated[bool, typer.Option("--private", help="Keep the result off the board.")] = False,
    needs: Annotated[Literal["any", "gpu", "cpu"] | None, typer.Option(help="The hardware that it needs.")] = None,
    machine_class: options.MachineClasses = None,
    model: options.Models = None,
    requirement: options.Requirements = None,
    scale: options.ScaleOption = None,
    lower_is_machine: options.LowerIsMachine = False,
    wait: Wait = False,
    server: ServerOption = LOCAL,
    token: TokenOption = None,
    as_json: options.Json = False,
) -> None:
    """Submit a detector to a server."""
    from detectboard.cli.naming import code_source, explaining_paths, source_of

    site = Server(server, token, needs_token=True)
    if detector.startswith("builtin:"):
        raise InputError("Admins enter the built-ins. Train one, and submit the folder.")
    source, entry = code_source(detector) or (source_of(detector), None)
    fields: dict[str, Any] = {"name": name, "description": description, "training_data": training_data}
    fields |= {
        "trained_on": trained_on,
        "family": family,
        "licence": licence,
        "team": team,
        "private": private,
        "needs": needs,
        "machine_classes": machine_class,
    }
    fields |= {"entry": entry, "scale": scale, "direction": "lower" * lower_is_machine}
    fields |= {"models": "\n".join(model or []), "requirements": "\n".join(requirement or [])}
    with ExitStack() as stack, explaining_paths(detector, *model or []):
        files = {"upload": _upload(source, stack)} if isinstance(source, Path) else None
        fields["repository" if entry else "model"] = None if files else source
        data = {key: value for key, value in fields.items() if value}
        found = site.json(f"submissions/{'code' if entry else 'model'}", "POST", data=data, files=files)
    if found["existing"]:
        note(printable(found["note"]))
    _report(site, found, wait, as_json)


def status(
    submission: Annotated[
        int | None, typer.Argument(help="A submission's number. Without one, yours are listed.")
    ] = None,
    wait: Wait = False,
    server: ServerOption = LOCAL,
    token: TokenOption = None,
    as_json: options.Json = False,
) -> None:
    """Show where your submissions stand."""
    site = Server(server, token, needs_token=True)
    if submission is not None:
        _report(site, site.json(f"submissions/{submission}"), wait, as_json)
    elif as_json:
        print_json(site.json("submissions"))
    else:
        columns = ["id", "name", "state", "visibility", "release"]
        print_table(
            map(str.title, columns), ([row[c] for c in columns] for row in site.json("submissions")["submissions"])
        )


def _upload(source: Path, stack: ExitStack) -> tuple[str, IO[bytes]]:
    """A folder is zipped, with only the files that a detector needs."""
    from evaluator.hub import files

    if not source.is_dir():
        return source.name, stack.enter_context(source.open("rb"))
    file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        for name in files.detector_files(str(source), files.listing(source)):
            archive.write(source / name, name)
    return f"{source.resolve().name}.zip", file


def _report(site: Server, found: dict[str, Any], wait: bool, as_json: bool) -> None:
    if wait:
        note(f"Submission {found['id']} is at {site.address}{found['url']}")
        found = _follow(site, found)
    if as_json:
        print_json(found)
    else:
        _describe(site, found)
    raise typer.Exit(wait and not (found["standing"] and found["standing"]["rank"]))


def _follow(site: Server, found: dict[str, Any]) -> dict[str, Any]:
    """The run goes on whatever happens here, so a server that restarts is waited for."""
    shown, heard = None, time.monotonic()
    with progress_bar(lines=True) as bar:
        while found["state"] in WORKING:
            if (stage := f"{found['state'].title()}. {found['waiting_for'] or ''}".strip()) != shown:
                bar.stage(printable(shown := stage))
            bar.progress(found["percent"] / 100)
            time.sleep(POLL_SECONDS)
            try:
                found, heard = site.json(f"submissions/{found['id']}"), time.monotonic()
            except UnreachableError:
                if time.monotonic() - heard > MAX_OUTAGE_SECONDS:
                    raise
    return found


def _describe(site: Server, found: dict[str, Any]) -> None:
    lines = [f"Submission {found['id']}, {found['name']}: {found['state']}. {site.address}{found['url']}"]
    if failure := found["failure"]:
        lines += [found["log"].strip(), f"{failure['title']}. {failure['detail']} {failure['advice']}"]
    elif (standing := found["standing"]) and standing["refusals"]:
        lines = [lines[0].replace(": ranked. ", ": scored, but not ranked. "), *standing["refusals"]]
    elif standing:
        lines.append(f"It {'ranks' if standing['listed'] else 'would rank'} {standing['rank']} of {standing['of']}.")
    elif found["state"] == "confirm":
        lines.append("Its polarity looks inverted. Confirm or cancel it on its page.")
    elif found["state"] in WORKING:
        lines.append(found["waiting_for"] or f"{found['percent']}% done.")
    print(printable("\n".join(filter(None, lines))))
    if found["standing"]:
        print_summaries({"overall": found["standing"]["metrics"]})
