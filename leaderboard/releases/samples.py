"""Texts of a release for staff to read. Hidden ones need a permission of their own, and each view is recorded."""

from typing import NamedTuple, cast

import pyarrow.compute as pc
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from evaluator.release.crossing import history_of
from leaderboard.accounts.models import User
from leaderboard.releases import files
from leaderboard.releases.models import HiddenTextView, Release

PER_CLASS = 5


class Sample(NamedTuple):
    """A text with its label, where 1 is machine, and its origin."""

    text: str
    label: int
    domain: str
    generator: str
    attack: str


def allow_hidden_text(request: HttpRequest, what: str) -> None:
    """Record that the user is about to see some hidden text, or raise PermissionDenied if they may not."""
    if not request.user.has_perm("releases.view_hidden_text"):
        raise PermissionDenied("Viewing hidden text needs its own permission.")
    HiddenTextView.objects.create(user=cast(User, request.user), what=what)


def sample_texts(request: HttpRequest, release: Release, suite: str, *, hidden: bool) -> list[Sample]:
    """Return a few texts of each class of a suite. They are always the same, so looking again shows no more.

    A draft's public texts leave out any that another release hides, since looking at these is not recorded.
    """
    if hidden:
        allow_hidden_text(request, f"sample texts of {suite} in release {release.name} ({release.digest:.12})")
    table = files.fetch(release).table("test" if hidden else "dev").filter(pc.field("suite") == suite)
    samples = []
    for label in (0, 1):
        first_few = table.filter(pc.field("label") == label).slice(0, PER_CLASS)
        samples += [Sample(**row) for row in first_few.select(Sample._fields).to_pylist()]
    if hidden or not release.is_draft:
        return samples
    others = [files.fetch(other) for other in Release.objects.exclude(pk=release.pk)]
    hidden_elsewhere = history_of([sample.text for sample in samples], others).hidden
    return [sample for sample, is_hidden in zip(samples, hidden_elsewhere, strict=True) if not is_hidden]
