import itertools
from unittest.mock import patch

import pytest
from django.core.cache import caches
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from leaderboard.accounts.models import User
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Run, Submission
from leaderboard.workflows import publishing
from leaderboard.workflows.publishing import add_draft, publish
from tests.support.workers import new_worker


@pytest.fixture(autouse=True)
def empty_caches():
    caches["pages"].clear()


@pytest.fixture(scope="session")
def starter_audit(starter):
    return publishing.audit(starter)


@pytest.fixture
def release(db, starter, starter_audit, settings):
    """The starter release with an empty queue, in shards small enough that there are several."""
    settings.SHARD_TEXTS = 200
    with patch.object(publishing, "audit", return_value=starter_audit):  # the same texts would give the same audit
        published = publish(add_draft(starter))
    Submission.objects.all().delete()
    Study.objects.all().delete()
    return published


@pytest.fixture
def user(db, client):
    client.force_login(made := User.objects.create(username="submitter"))
    return made


@pytest.fixture
def worker(release, sandbox):
    runner = new_worker()
    runner.beat()
    return runner


@pytest.fixture
def submit_code(client, user, release):
    """Submit a module through the form, and return its run. Each has a name and a comment of its own."""
    serial = itertools.count()

    def submit(source, **fields):
        name = f"Detector {next(serial)}"
        upload = SimpleUploadedFile("detector (1).py", f"{source}\n# {name}".encode())
        usual = {"upload": upload, "entry": "detector:score", "name": name, "replace": "on"}
        response = client.post("/submit/code/", usual | fields)
        assert response.status_code == 302, response.text
        return Run.objects.latest("pk")

    return submit


@pytest.fixture
def stranger():
    return Client()


@pytest.fixture
def other(db):
    """Another signed-in user's browser."""
    (client := Client()).force_login(User.objects.create(username="other"))
    return client
