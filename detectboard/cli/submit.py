"""`detectboard submit` and `detectboard status`: enter a detector on a server, and follow it there."""

import tempfile
import time
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Annotated, Literal

import typer

from detectboard.cli import options
from detectboard.cli.answers import SubmissionStatus
from detectboard.cli.output import note, print_json, print_summaries, print_table, printable, progress_bar
from detectboard.cli.server import LOCAL, Server, ServerOption, TokenOption, UnreachableError
from evaluator.errors import InputError

POLL_SECONDS = 1
MAX_OUTAGE_SECONDS = 300
WORKING = ("queued", "training", "checking", "scoring")

Wait = Annotated[bool, typer.Option("--wait", help="Follow the run, and exit with 1 unless it is ranked or held.")]


def submit(
    detector: options.Detector,
    name: Annotated[str | None, typer.Option(help="Use a name again to enter a new version.")] = None,
    description: str | None = None,
    trained_on: Annotated[
        list[str] | None, typer.Option(help="A source of the release that it was trained on, or none. May be repeated.")
    ] = None,
    training_data: Annotated[str | None, typer.Option(help="Its other training data, in words.")] = None,
    language: Annotated[
        list[str] | None, typer.Option(help="A language that it is made for, such as de, or any. May be repeated.")
    ] = None,
    family: str | None = None,
    licence: str | None = None,
    team: str | None = None,
    release: Annotated[
        str | None, typer.Option(help="The shared task to enter, instead of the current release.")
    ] = None,
    accept_rules: Annotated[bool, typer.Option("--accept-rules", help="Accept the shared task's rules.")] = False,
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
    """Submit a detector to a server, or a prediction file to a shared task."""
    from detectboard.naming import code_source, description_file, explaining_paths, predictions_file, source_of

    site = Server(server, token, needs_token=True)
    if detector.startswith("builtin:"):
        raise InputError("Admins enter the built-ins. Train one, and submit the folder.")
    if description_file(detector):
        raise InputError("An HTTP detector cannot be submitted, since it would be sent hidden text. Evaluate it here.")
    predictions = predictions_file(detector)
    source, entry = code_source(detector) or (predictions or source_of(detector), None)
    kind = "code" if entry else "predictions" if predictions else "model"
    fields: dict[str, object] = {
        "name": name,
        "description": description,
        "training_data": training_data,
        "trained_on": trained_on,
        "languages": ", ".join(language or []),
        "family": family,
        "licence": licence,
        "team": team,
        "release": release,
        "accept_rules": accept_rules,
        "private": private,
        "needs": needs,
        "machine_classes": machine_class,
        "entry": entry,
        "scale": scale,
        "direction": "lower" if lower_is_machine else None,
        "models": "\n".join(model or []),
        "requirements": "\n".join(requirement or []),
    }
    with ExitStack() as stack, explaining_paths(detector, *model or []):
        files = {"upload": _upload(source, stack)} if isinstance(source, Path) else None
        fields["repository" if entry else "model"] = None if files else source
        data = {key: value for key, value in fields.items() if value}
        answer = site.json(f"submissions/{kind}", "POST", data=data, files=files)
    if answer["note"]:
        note(printable(answer["note"]))
    _report(site, answer, wait=wait, as_json=as_json)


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
        _report(site, site.json(f"submissions/{submission}"), wait=wait, as_json=as_json)
    elif as_json:
        print_json(site.json("submissions"))
    else:
        columns = ["id", "name", "state", "visibility", "release"]
        rows = ([run[column] for column in columns] for run in site.json("submissions")["submissions"])
        print_table(map(str.title, columns), rows)


def _upload(source: Path, stack: ExitStack) -> tuple[str, IO[bytes]]:
    """Open a file to upload, and return it with its name. A folder is zipped, with only what a detector needs."""
    from evaluator.hub import files

    if not source.is_dir():
        return source.name, stack.enter_context(source.open("rb"))
    file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        for name in files.detector_files(str(source), files.listing(source)):
            archive.write(source / name, name)
    return f"{source.resolve().name}.zip", file


def _report(site: Server, answer: SubmissionStatus, *, wait: bool, as_json: bool) -> None:
    """Print a submission's status, and exit. With `wait`, follow it first, and exit with 1 if it did not pass."""
    if wait:
        note(f"Submission {answer['id']} is at {site.address}{answer['url']}")
        answer = _follow(site, answer)
    if as_json:
        print_json(answer)
    else:
        _describe(site, answer)
    has_passed = answer["state"] == "held" or (answer["standing"] and not answer["standing"]["refusals"])
    raise typer.Exit(1 if wait and not has_passed else 0)


def _follow(site: Server, answer: SubmissionStatus) -> SubmissionStatus:
    """Show a run's progress until it stops, and return its status then.

    The run goes on whatever happens here, so a server that restarts is waited for.
    """
    shown_stage, last_heard = None, time.monotonic()
    with progress_bar(lines=True) as bar:
        while answer["state"] in WORKING:
            stage = f"{answer['state'].title()}. {answer['waiting_for'] or ''}".strip()
            if stage != shown_stage:
                bar.stage(printable(stage))
                shown_stage = stage
            bar.progress((answer["percent"] or 0) / 100)
            time.sleep(POLL_SECONDS)
            try:
                answer = site.json(f"submissions/{answer['id']}")
                last_heard = time.monotonic()
            except UnreachableError:
                if time.monotonic() - last_heard > MAX_OUTAGE_SECONDS:
                    raise
    return answer


def _describe(site: Server, answer: SubmissionStatus) -> None:
    """Print a submission's state in words, and its metrics if it has any."""
    standing = answer["standing"]
    state = "scored, but not ranked" if standing and standing["rank"] is None else answer["state"]
    lines = [f"Submission {answer['id']}, {answer['name']}: {state}. {site.address}{answer['url']}"]
    if failure := answer["failure"]:
        lines += [answer["log"].strip(), f"{failure['title']}. {failure['detail']} {failure['advice']}"]
    elif standing and standing["refusals"]:
        lines += standing["refusals"]
    elif standing and standing["rank"] is None:
        lines.append("The release has only human text, so nothing is ranked. Its page gives its false accusations.")
    elif standing:
        lines.append(f"It {'ranks' if standing['listed'] else 'would rank'} {standing['rank']} of {standing['of']}.")
    elif answer["state"] == "held":
        lines.append("It was scored. The task is blind, so its figures on hidden text wait until the task has closed.")
        lines += [f"Dev AUROC on {suite}: {auroc:.4f}" for suite, auroc in answer["dev_auroc"].items()]
    elif answer["state"] == "confirm":
        lines.append("Its polarity looks inverted. Confirm or cancel it on its page.")
    elif answer["state"] in WORKING:
        lines.append(answer["waiting_for"] or f"{answer['percent']}% done.")
    if answer.get("final"):
        lines.append("It is your final entry.")
    print(printable("\n".join(filter(None, lines))))
    if standing:
        print_summaries({"overall": standing["metrics"]})
