"""Texts of a release for staff to read. Hidden ones need a permission of their own, and each view is recorded."""

import re
from difflib import SequenceMatcher
from itertools import compress
from typing import NamedTuple, cast

import pyarrow.compute as pc
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from evaluator.release.changes import read_samples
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


class Piece(NamedTuple):
    """A run of a sample's text, and whether a rule changed it."""

    text: str
    is_changed: bool


class ShownChange(NamedTuple):
    """What one rule did to part of a text, where `label` 1 is machine."""

    rule: str
    label: int
    before: list[Piece]
    after: list[Piece]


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
    return samples if hidden else list(compress(samples, _may_be_shown(release, [sample.text for sample in samples])))


def sample_changes(request: HttpRequest, release: Release, source: str, *, hidden: bool) -> list[ShownChange]:
    """Return the samples of what cleaning changed in a source's public or hidden texts."""
    if hidden:
        allow_hidden_text(request, f"samples of cleaning of {source} in release {release.name} ({release.digest:.12})")
    samples = [each for each in read_samples(files.fetch(release)) if (each.source, each.is_hidden) == (source, hidden)]
    if not hidden:
        samples = list(compress(samples, _may_be_shown(release, [sample.text for sample in samples])))
    return [ShownChange(sample.rule, sample.label, *_compared(sample.before, sample.after)) for sample in samples]


def _may_be_shown(release: Release, public_texts: list[str]) -> list[bool]:
    """Say of each public text whether it can be shown unrecorded. A draft's cannot if another release hides it."""
    if not release.is_draft:
        return [True] * len(public_texts)
    others = [files.fetch(other) for other in Release.objects.exclude(pk=release.pk)]
    return (~history_of(public_texts, others).hidden).tolist()


def _compared(before: str, after: str) -> tuple[list[Piece], list[Piece]]:
    """Cut two versions of a text into the pieces that they share and those that differ."""
    old, new = (re.findall(r"\w+|\W", text) for text in (before, after))
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    if before.endswith("…") and after.endswith("…"):
        # The two excerpts may stop at different words. What follows the last run that they share is then no change.
        first_change = next((index for index, step in enumerate(steps) if step[0] != "equal"), 0)
        runs = [index for index, (kind, start, end, _, _) in enumerate(steps) if kind == "equal" and end - start > 3]
        if runs and first_change < runs[-1] < len(steps) - 1:
            steps[runs[-1] + 1 :] = [("equal", len(old) - 1, len(old), len(new) - 1, len(new))]
    return (
        [_piece(old[start:end], kind) for kind, start, end, _, _ in steps if start < end],
        [_piece(new[start:end], kind) for kind, _, _, start, end in steps if start < end],
    )


def _piece(tokens: list[str], kind: str) -> Piece:
    """Make a piece. In a changed one, characters that could not be seen are spelt out."""
    text = "".join(tokens)
    if kind == "equal":
        return Piece(text, is_changed=False)
    spelt = (each if each.isprintable() else "↵" if each == "\n" else f"[U+{ord(each):04X}]" for each in text)
    return Piece("".join(spelt), is_changed=True)
