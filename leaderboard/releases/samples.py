"""Texts of a release for staff to read. Hidden ones need a permission of their own, and each view is recorded."""

from typing import Any, cast

import pyarrow.compute as pc
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from evaluator.release.crossing import history_of
from leaderboard.accounts.models import User
from leaderboard.releases import files
from leaderboard.releases.models import HiddenTextView, Release

PER_CLASS = 5


def allow_hidden_text(request: HttpRequest, what: str) -> None:
    if not request.user.has_perm("releases.view_hidden_text"):
        raise PermissionDenied("Viewing hidden text needs its own permission.")
    HiddenTextView.objects.create(user=cast(User, request.user), what=what)


def sample_texts(request: HttpRequest, release: Release, suite: str, *, hidden: bool) -> list[dict[str, Any]]:
    """Always the same few texts, so that looking again shows no more of them.

    A draft's public texts leave out any that another release hides, since looking at these is not recorded.
    """
    if hidden:
        allow_hidden_text(request, f"sample texts of {suite} in release {release.name} ({release.digest:.12})")
    table = files.fetch(release).table("test" if hidden else "dev").filter(pc.field("suite") == suite)
    rows = [row for label in (0, 1) for row in table.filter(pc.field("label") == label).slice(0, PER_CLASS).to_pylist()]
    if hidden or not release.is_draft:
        return rows
    others = [files.fetch(other) for other in Release.objects.exclude(pk=release.pk)]
    hidden_elsewhere = history_of([row["text"] for row in rows], others).hidden
    return [row for row, is_hidden in zip(rows, hidden_elsewhere, strict=True) if not is_hidden]
