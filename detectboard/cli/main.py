"""The `detectboard` command and its subcommands."""

import os
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from detectboard.cli import (
    board,
    builtins,
    compare,
    evaluate,
    explain,
    handouts,
    measure,
    operations,
    release,
    score,
    service,
    submit,
)
from detectboard.cli.output import printable
from evaluator.errors import Failure, InputError
from leaderboard import unwritable
from leaderboard.processes import ERROR_FILE

app = typer.Typer(
    help="Score detectors of machine-written text, and host a leaderboard of them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(service.serve)
app.command()(evaluate.evaluate)
app.command()(compare.compare)
app.command()(score.score)
app.command()(measure.metrics)
app.command()(builtins.detectors)
app.command()(builtins.train)
app.command()(explain.explain)
app.command()(handouts.texts)
app.command()(submit.submit)
app.command()(submit.status)
app.command()(board.board)
app.add_typer(release.app, name="release")
app.command()(service.setup)
app.command()(service.web)
app.command()(service.worker)
app.command()(service.reconciler)
app.command()(operations.doctor)
app.command()(operations.backup)
app.command()(operations.restore)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True}, add_help_option=False)(
    service.manage
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"detectboard {version('detectboard')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    """Run the command line. An error that the user can mend is reported in one line, without a traceback."""
    try:
        app(prog_name="detectboard")
    except (InputError, Failure) as error:
        _fail(str(error))
    except Exception as error:
        if problem := unwritable.explain(error):
            _fail(problem)
        raise


def _fail(message: str) -> NoReturn:
    """Exit with an error. A worker that started this command reads the message from the file that it named."""
    if error_file := os.environ.get(ERROR_FILE):
        Path(error_file).write_text(message)
    sys.exit(f"Error: {printable(message)}")
