"""All that the site holds about a user, as one zip: `account.json`, and the files that they uploaded."""

import io
import json
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from allauth.account.models import EmailAddress
from django.core.files.storage import default_storage
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import F
from django.utils import timezone

from evaluator.records import Json
from leaderboard.accounts.models import User
from leaderboard.private_tests.models import PrivateTest
from leaderboard.private_tests.records import COMPARISON, REPORT, SCORES, UPLOAD
from leaderboard.results.ranking import standing_of
from leaderboard.submissions.models import Run, State, Submission, belongs_to

RECORDS = "account.json"
# Fields are listed one by one, so that a new one which holds a secret, or comes of hidden text, is left out.
USER_FIELDS = ("username", "first_name", "last_name", "email", "date_joined", "last_login", "wants_mail", "is_staff")
SUBMISSION_FIELDS = (
    "id",
    "name",
    "description",
    "training_data",
    "trained_on",
    "not_trained_on",
    "languages",
    "family",
    "licence",
    "visibility",
    "flag",
    "hidden_because",
    "upload_sha256",
    "created_at",
)
RUN_FIELDS = ("id", "state", "created_at", "finished_at", "reason", "detail", "log")
TEST_FIELDS = ("id", "name", "texts", "created_at", "expires_at")
TEST_FILES = {UPLOAD, COMPARISON, SCORES, REPORT}


def export(user: User) -> Iterator[bytes]:
    """Return the zip in pieces. Uploads can run to gigabytes, so it is never whole in memory or on disk."""
    submissions = Submission.objects.filter(belongs_to(user), owner=user).select_related("team").order_by("pk")
    tests = PrivateTest.live().filter(owner=user)
    records = _fields(user, USER_FIELDS) | {
        "addresses": list(EmailAddress.objects.filter(user=user).values("email", "verified", "primary")),
        "tokens": list(user.tokens.values("name", "created_at", "used_at")),
        "teams": [{"name": team.name, "founder": team.founder_id == user.pk} for team in user.teams.all()],
        "accepted_rules": list(user.acceptances.values("rules", "at", task=F("release__name"))),
        "submissions": [_submission(submission) for submission in submissions],
        "private_tests": [_fields(test, TEST_FIELDS) for test in tests],
    }
    stored = {path: str(each.upload.name) for each in submissions if (path := _upload_path(each))}
    for test in tests:
        names = sorted(TEST_FILES.intersection(test.folder.names()))
        stored |= {f"private-tests/{test.pk}/{name}": f"{test.folder.path}/{name}" for name in names}
    return _zipped(records, stored)


def _submission(submission: Submission) -> Json:
    runs = submission.runs.exclude(release__published_at=None).select_related("release").order_by("pk")
    return _fields(submission, SUBMISSION_FIELDS) | {
        "team": submission.team.name if submission.team else None,
        "spec": submission.spec.to_json(),
        "upload": _upload_path(submission),
        "runs": [_run(run) for run in runs],
    }


def _run(run: Run) -> Json:
    """Describe a run with no more than its own page shows."""
    standing = standing_of(run)._asdict() if run.state == State.RANKED else None
    return _fields(run, RUN_FIELDS) | {"release": run.release.name, "standing": standing}


def _upload_path(submission: Submission) -> str | None:
    """Return where in the zip a submission's upload is, if it has one."""
    name = submission.upload.name
    return f"uploads/{submission.pk}/{PurePosixPath(name).name}" if name else None


def _fields(record: object, names: tuple[str, ...]) -> Json:
    return {name: getattr(record, name) for name in names}


class _Pipe(io.RawIOBase):
    """Holds what a zip has written until it is taken."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: Any) -> int:
        self._written.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        written, self._written = self._written, []
        return b"".join(written)


def _zipped(records: Json, stored: dict[str, str]) -> Iterator[bytes]:
    """Yield a zip of the records, and of files in storage by their paths in the zip."""
    pipe, now = _Pipe(), timezone.now().timetuple()[:6]
    with zipfile.ZipFile(pipe, "w") as archive:
        archive.writestr(RECORDS, json.dumps(records, cls=DjangoJSONEncoder, ensure_ascii=False, indent=2))
        for path, name in stored.items():
            with (
                default_storage.open(name) as file,
                archive.open(zipfile.ZipInfo(path, now), "w", force_zip64=True) as copy,
            ):
                for chunk in file.chunks():
                    copy.write(chunk)
                    yield pipe.take()
    yield pipe.take()
