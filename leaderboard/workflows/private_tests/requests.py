"""What a user can ask of a private test, and the limits on that."""

import shutil
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from pathlib import PurePath
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Sum
from django.http import Http404, HttpRequest
from django.utils import timezone

from evaluator.data.tables import TABLE_SUFFIXES, suffix_of
from evaluator.data.wording import some_of
from evaluator.errors import InputError
from evaluator.local.upload_records import (
    APART_FOLDER,
    DATASET,
    PREVIEW,
    SCORE_FOLDER,
    TEXT_FOLDER,
    Preview,
    StoredDataset,
)
from leaderboard.accounts.models import Team, User
from leaderboard.accounts.rates import TooOftenError, count_use
from leaderboard.private_tests import offer, storage
from leaderboard.private_tests.models import Kind, PrivateTest, Step, Usage
from leaderboard.private_tests.records import PLAN, UPLOAD, Plan
from leaderboard.queue.waking import wake
from leaderboard.releases.models import HiddenTextView
from leaderboard.workflows.private_tests import reporting

MAX_TESTS, MAX_DETECTORS, MAX_SCORE_FILES = 20, 8, 8
READINGS_PER_HOUR = 60
WEEK = timedelta(days=7)
SWEEP_SECONDS = 600


def count_reading(request: HttpRequest) -> None:
    """Count a request that may have a worker read an upload, and refuse it past the hourly limit."""
    count_use(request, "uploads and previews", READINGS_PER_HOUR)


def create(
    owner: User,
    texts: Sequence[UploadedFile],
    score_files: Sequence[UploadedFile],
    plan: Plan,
    *,
    name: str,
    team: Team | None,
    days: int,
) -> PrivateTest:
    """Store an upload as it is, and queue its reading. Nothing here looks inside a file."""
    if owner.private_tests.count() >= MAX_TESTS:
        raise TooOftenError(f"You have {MAX_TESTS} private tests. Delete one first.")
    if not texts_left(owner):
        _refuse_quota(owner, 1)
    if sum(file.size or 0 for file in (*texts, *score_files)) > settings.MAX_TEST_BYTES:
        raise InputError(f"The upload is larger than {settings.MAX_TEST_BYTES / 1e6:g} MB.")
    if len(score_files) > MAX_SCORE_FILES:
        raise InputError(f"A test takes at most {MAX_SCORE_FILES} files of scores.")
    if plan.starts:
        _chosen_entries(plan, has_files=bool(score_files))
    members = [(APART_FOLDER if _is_read_apart(_name_of(file)) else TEXT_FOLDER, file) for file in texts]
    members += [(SCORE_FOLDER, file) for file in score_files]
    names = [f"{folder}/{_name_of(file)}" for folder, file in members]
    if repeated := [name.partition("/")[2] for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Two files are called {some_of(repeated)}. Put them in folders, and upload a zip.")
    test = PrivateTest.objects.create(owner=owner, team=team, name=name, expires_at=timezone.now() + timedelta(days))
    try:
        with tempfile.TemporaryFile() as bundle:
            with zipfile.ZipFile(bundle, "w") as archive:
                for member, (_, file) in zip(names, members, strict=True):
                    with archive.open(member, "w") as copy:
                        shutil.copyfileobj(file, copy)
            test.folder.write(UPLOAD, bundle)
        _read(test, plan)
    except BaseException:
        test.delete()
        raise
    return test


def find(user: Any, pk: UUID, *, to_change: bool = False) -> PrivateTest:
    """Return a test of the user's or of their team's. Permitted staff may look at any, which is recorded."""
    if test := PrivateTest.of(user).filter(pk=pk).prefetch_related("steps").first():
        return test
    may_look = not to_change and user.has_perm("private_tests.view_privatetest")
    if not may_look or not (test := PrivateTest.live().filter(pk=pk).first()):
        raise Http404("There is no such test. It may have been deleted, or have expired.")
    HiddenTextView.objects.create(user=user, what=_as_viewed(test))
    return test


def staff_views(test: PrivateTest) -> list[HiddenTextView]:
    """Return the latest times that staff looked at a test."""
    return list(HiddenTextView.objects.filter(what=_as_viewed(test))[:5])


def revise(test: PrivateTest, plan: Plan) -> None:
    """Take the user's choices on a preview. The upload is read again only if they change how."""
    with transaction.atomic():
        test = PrivateTest.objects.select_for_update().get(pk=test.pk)
        if test.state != "preview":
            raise InputError("This test has gone on since that page was shown.")
        preview = test.folder.record(PREVIEW, Preview)
        if plan.starts:
            _chosen_entries(plan, has_files=bool(preview.score_files))
        if plan.data.model_dump() != preview.options.model_dump() or preview.problem:
            _read(test, plan)
        elif plan.starts:
            start(test, plan, preview)
        else:
            test.folder.write(PLAN, plan.model_dump_json())


def start(test: PrivateTest, plan: Plan, preview: Preview) -> None:
    """Queue the scoring of a test that has been read, or raise an `InputError` that says why it cannot start."""
    detectors = _chosen_entries(plan, has_files=bool(preview.score_files))
    reporting.check_plan(plan, test.folder.record(DATASET, StoredDataset), detectors)
    with transaction.atomic():
        owner = User.objects.select_for_update(no_key=True).get(
            pk=test.owner_id
        )  # tests that start together queue here
        if preview.texts > texts_left(owner):
            _refuse_quota(owner, preview.texts)
        test.folder.write(PLAN, plan.model_dump_json())
        Usage.objects.create(user=owner, texts=preview.texts)
        PrivateTest.objects.filter(pk=test.pk).update(texts=preview.texts)
        Step.objects.bulk_create(
            Step(test=test, kind=Kind.SCORE, run_id=run, detector=name) for name, run in detectors.items()
        )
        Step.objects.create(test=test, kind=Kind.REPORT)
        transaction.on_commit(wake, robust=True)


def explain(scoring: Step, row: int) -> None:
    """Queue the evidence for one text's score, unless it is there or on its way."""
    same = Step.objects.filter(test=scoring.test_id, kind=Kind.EXPLAIN, detector=scoring.detector, row=row)
    same.exclude(failed="").delete()
    if not same.exists():
        Step.objects.create(test=scoring.test, kind=Kind.EXPLAIN, run=scoring.run, detector=scoring.detector, row=row)
        transaction.on_commit(wake, robust=True)


def texts_left(user: User) -> int:
    """Return how many more texts a user may test this week."""
    if user.is_staff:
        return settings.MAX_TEST_TEXTS
    used = Usage.objects.filter(user=user, at__gt=timezone.now() - WEEK).aggregate(texts=Sum("texts"))["texts"]
    return max(0, settings.TEST_TEXTS_PER_WEEK - (used or 0))


class Tidier:
    """Deletes expired tests. Now and then it also removes files that have outlived their test, as after a crash."""

    def __init__(self) -> None:
        self._swept_at = -float("inf")

    def tidy(self) -> None:
        PrivateTest.objects.filter(expires_at__lte=timezone.now()).delete()
        if time.monotonic() - self._swept_at > SWEEP_SECONDS:
            self._swept_at = time.monotonic()
            Usage.objects.filter(at__lte=timezone.now() - WEEK).delete()
            stored = storage.stored_tests()  # listed first, since a test's row is made before its folder
            for orphan in set(stored) - set(map(str, PrivateTest.objects.values_list("pk", flat=True))):
                storage.Folder(orphan).remove()


def _read(test: PrivateTest, plan: Plan) -> None:
    test.folder.write(PLAN, plan.model_dump_json())
    Step.objects.create(test=test, kind=Kind.READ)
    transaction.on_commit(wake, robust=True)


def _chosen_entries(plan: Plan, *, has_files: bool) -> dict[str, int]:
    """Return the runs of the chosen entries, by their names in the report."""
    entries = {entry.id: entry for entry in offer.offered()}
    if unknown := [run for run in plan.entries if run not in entries]:
        raise InputError(f"Entry {unknown[0]} is not one that private tests can run.")
    chosen = [entries[run] for run in dict.fromkeys(plan.entries)]
    if not chosen and not has_files:
        raise InputError("Choose at least one detector, or add a file of scores.")
    if len(chosen) > MAX_DETECTORS:
        raise InputError(f"Choose at most {MAX_DETECTORS} detectors.")
    return {offer.distinct_name(entry, chosen): entry.id for entry in chosen}


def _refuse_quota(user: User, texts: int) -> None:
    raise TooOftenError(
        f"That takes {texts:,} of your {settings.TEST_TEXTS_PER_WEEK:,} texts in 7 days, "
        f"and {texts_left(user):,} are left."
    )


def _name_of(file: UploadedFile) -> str:
    """Return a file's name as one part of a path, short enough for any file system."""
    path = PurePath(str(file.name))
    return (
        path.name
        if len(path.name.encode()) <= 200
        else path.stem.encode()[:180].decode(errors="ignore") + path.suffix[:10]
    )


def _is_read_apart(name: str) -> bool:
    """Return whether a file is a zip or a table, which beside documents may be their roster."""
    return name.lower().endswith(".zip") or suffix_of(name) in TABLE_SUFFIXES


def _as_viewed(test: PrivateTest) -> str:
    return f"private test {test.pk}"
