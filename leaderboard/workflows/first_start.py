"""What an empty deployment is given: an admin and the starter release."""

import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from evaluator import fixtures
from evaluator.building.build import build_release
from evaluator.building.recipe import read_recipe
from evaluator.errors import InputError
from leaderboard.accounts.models import User
from leaderboard.home import home
from leaderboard.releases.catalogue import generators_of
from leaderboard.releases.models import Release
from leaderboard.releases.recipes import context_for
from leaderboard.workflows.baselines import enter_first
from leaderboard.workflows.publishing import add_draft, publish

ADMIN = "admin"


def ensure_admin() -> str | None:
    """The new admin's password, or None if there is an admin already. Only its hash is kept."""
    if User.objects.filter(is_superuser=True).exists() or User.objects.filter(username=ADMIN).exists():
        return None
    password = secrets.token_urlsafe(15)
    User.objects.create_superuser(ADMIN, password=password)
    return password


def ensure_board(recipe: str | None, on_stage: Callable[[str], None]) -> None:
    """Publish the shipped recipe asked for, once. With none, an empty deployment gets the starter."""
    name = recipe or (None if Release.public().exists() else "starter")
    if name and not Release.public().filter(name=name).exists():
        path = fixtures.RECIPES[name]
        with tempfile.TemporaryDirectory(dir=home("work")) as folder:
            context = context_for(path, on_stage=on_stage if recipe else lambda stage: None)
            publish(add_draft(build_release(read_recipe(path), Path(folder), context)))
    elif release := Release.current():
        enter_first(release)


def count_slices() -> None:
    """Store each release's slices, which an earlier version may not have, so that no page has to write them."""
    for release in Release.public():
        with suppress(OSError, InputError):  # `doctor` names a release whose files are missing
            generators_of(release)
