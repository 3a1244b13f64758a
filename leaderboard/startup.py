"""Starting Django, in any of the service's processes."""

import fcntl
import os

import django

from evaluator.errors import InputError
from leaderboard import unwritable
from leaderboard.home import home, secret


def setup() -> None:
    """Make the home's folders and Django's secret key if they are missing, and start Django."""
    home("database")
    home("files")
    secret("secret_key")
    os.environ["DJANGO_SETTINGS_MODULE"] = "leaderboard.settings"
    django.setup()


def open_deployment() -> None:
    """Start Django, and bring the database up to date."""
    from django.core.management import call_command
    from django.db import OperationalError

    unwritable.require_writable_home()
    setup()
    with (home() / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            call_command("migrate", verbosity=0, interactive=False)
        except OperationalError as error:
            raise InputError(unwritable.explain(error) or f"The database cannot be opened: {error}") from None


def manage(arguments: list[str]) -> None:
    from django.core.management import execute_from_command_line

    setup()
    execute_from_command_line(["detectboard manage", *arguments])
