"""`detectboard doctor`, `backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from detectboard.cli import options
from detectboard.cli.output import print_json, print_table
from evaluator.errors import InputError


def doctor(as_json: options.Json = False) -> None:
    """Check this host's setup, and say what to mend. Exits with 1 on an error."""
    from leaderboard.startup import setup

    setup()
    from leaderboard.operations.doctor import examine

    findings = list(examine())
    if as_json:
        print_json([finding._asdict() for finding in findings])
    else:
        print_table(["Check", "", ""], findings)
    raise typer.Exit(any(finding.level == "error" for finding in findings))


def backup(out: Annotated[Path, typer.Argument(help="A new zip. It will hold hidden text and keys.")]) -> None:
    """Write the database, the stored files and the keys to one file. The service may be running."""
    from leaderboard.startup import setup

    setup()
    from leaderboard.operations import backups, probes

    if problem := probes.problem(probes.migrations):
        raise InputError(problem)
    print(f"Wrote {_counted(backups.back_up(out))} to {out}.")


def restore(source: Annotated[Path, typer.Argument(help="A zip that `backup` wrote.")]) -> None:
    """Fill an empty deployment from a backup of any version, whichever database and storage it has."""
    from leaderboard.startup import open_deployment

    open_deployment()
    from leaderboard.operations import restoring

    print(f"Restored {_counted(restoring.restore(source))}.")


def _counted(counts: dict[str, int]) -> str:
    """Write counts of things in words, such as: 2 users, 1 release."""
    return ", ".join(f"{count:,} {what if count != 1 else what[:-1]}" for what, count in counts.items())
