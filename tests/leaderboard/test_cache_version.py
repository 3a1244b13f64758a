"""Cached pages go stale with no change that strangers can see, and survive those that they cannot."""

import subprocess
import sys
import threading

import pytest
from django.db import connection, transaction
from django.utils import timezone

from leaderboard.accounts.models import Team, User
from leaderboard.cache_version import CacheVersion
from leaderboard.releases.models import Release
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Run, Submission
from leaderboard.workflows.runs import lifecycle
from tests.support.code import NOISE


def save(model, **fields):
    record = model.objects.first()
    for name, value in fields.items():
        setattr(record, name, value)
    record.save()


def append_a_source():
    submission = Submission.objects.get()
    submission.trained_on.append("hc3")
    submission.save()


def lock_and_save():
    with lifecycle.locked(Run.objects.get().pk):
        pass


CHANGES = {
    "an update": (lambda: Submission.objects.update(flag="Look out."), True),
    "an update through a relation": (lambda: Release.objects.get().runs.update(overruled_because="Fine."), True),
    "a save": (lambda: save(Submission, name="Renamed"), True),
    "a list changed in place": (append_a_source, True),
    "a new name for a user": (lambda: save(User, username="renamed"), True),
    "a new team": (lambda: Team.objects.create(name="Team", founder=User.objects.get()), False),
    "a new user": (lambda: User.objects.create(username="new"), False),
    "a deletion": (lambda: Run.objects.all().delete(), True),
    "a study's outcome": (lambda: Study.objects.update(outcomes={"step": {}}), True),
    "an update of no row": (lambda: Submission.objects.filter(pk=0).update(flag="Look out."), False),
    "a run that is saved unchanged": (lock_and_save, False),
    "a run's log": (lambda: save(Run, staff_log="Printed."), False),
    "a heartbeat": (lambda: Study.objects.update(leased_until=timezone.now()), False),
    "signing in": (lambda: save(User, last_login=timezone.now()), False),
}


@pytest.mark.parametrize("name", CHANGES)
def test_the_version_changes_with_what_is_public_and_nothing_else(submit_code, release, name):
    submit_code(f"def score(texts): return {NOISE}")
    Study.objects.create(release=release)
    (change, is_public), before = CHANGES[name], CacheVersion.current()
    change()
    assert (CacheVersion.current() != before) == is_public


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time.")
@pytest.mark.django_db(transaction=True)
def test_writers_do_not_wait_for_each_other_and_each_commit_shows():
    def renew_elsewhere():
        CacheVersion.renew()
        versions.append(CacheVersion.current())
        connection.close()

    CacheVersion.renew()
    versions = [CacheVersion.current()]
    with transaction.atomic():
        CacheVersion.renew()
        (other := threading.Thread(target=renew_elsewhere)).start()
        other.join(10)
    assert len({*versions, CacheVersion.current()}) == 3


def test_importing_the_settings_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("DETECTBOARD_HOME", str(tmp_path / "home"))
    subprocess.run([sys.executable, "-c", "import leaderboard.settings"], check=True)
    assert list(tmp_path.iterdir()) == []
