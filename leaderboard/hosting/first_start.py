"""What an empty deployment is given: an admin and the starter release."""

import secrets
import tempfile
from pathlib import Path

import fixtures
from evaluator.releases.build import build_release
from evaluator.releases.recipe import read_recipe
from leaderboard.accounts.models import User
from leaderboard.home import home, split_key
from leaderboard.releases.models import Release
from leaderboard.releases.publishing import publish
from leaderboard.submissions.entering import enter_baselines

ADMIN = "admin"
STARTER_RECIPE = fixtures.FOLDER / "releases" / "starter.toml"


def ensure_admin() -> str | None:
    """The new admin's password, or None if there is an admin already. Only its hash is kept."""
    if User.objects.filter(is_superuser=True).exists() or User.objects.filter(username=ADMIN).exists():
        return None
    password = secrets.token_urlsafe(15)
    User.objects.create_superuser(ADMIN, password=password)
    return password


def ensure_board() -> None:
    if release := Release.current():
        enter_baselines(release)
    elif not Release.objects.exists():
        with tempfile.TemporaryDirectory(dir=home("work")) as folder:
            publish(build_release(read_recipe(STARTER_RECIPE), STARTER_RECIPE.parent, Path(folder), split_key()))
