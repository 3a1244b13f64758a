"""Texts of a release for staff to read. Hidden ones need a permission of their own, and each view is recorded."""

from typing import Any, cast

import pyarrow.compute as pc
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from leaderboard.accounts.models import User
from leaderboard.releases import files
from leaderboard.releases.models import HiddenTextView, Release

PER_CLASS = 5


def allow_hidden_text(request: HttpRequest, what: str) -> None:
    if not request.user.has_perm("releases.view_hidden_text"):
        raise PermissionDenied("Viewing hidden text needs its own permission.")
    HiddenTextView.objects.create(user=cast(User, request.user), what=what)


def sample_texts(request: HttpRequest, release: Release, suite: str, *, hidden: bool) -> list[dict[str, Any]]:
    """Always the same few texts, so that looking again shows no more of them."""
    if hidden:
        allow_hidden_text(request, f"sample texts of {suite} in release {release.name} ({release.digest:.12})")
    table = files.fetch(release).table("test" if hidden else "dev").filter(pc.field("suite") == suite)
    return [row for label in (0, 1) for row in table.filter(pc.field("label") == label).slice(0, PER_CLASS).to_pylist()]
