"""Private tests: starting one, and following it to its result."""

from datetime import datetime
from typing import Any, cast
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from ninja import Router, Schema, Status
from pydantic import Field

from evaluator.local.upload_records import PREVIEW, Preview
from leaderboard.accounts.models import User
from leaderboard.api import openapi
from leaderboard.api.submitting import TokenAuth, require_known_fields, require_valid
from leaderboard.private_tests import offer, records
from leaderboard.private_tests.models import PrivateTest, State
from leaderboard.web.forms.private_tests import ApiForm
from leaderboard.web.views.private_tests import stored_result
from leaderboard.workflows.private_tests import requests

router = Router(auth=TokenAuth())


class Test(Schema):
    """A private test, without its result."""

    id: UUID
    name: str
    team: str | None
    state: State = Field(description="`preview` is for a test that was uploaded on the site and has yet to be started.")
    percent: int
    error: str | None
    expires_at: datetime
    url: str


class OfferedEntry(Schema):
    id: int
    name: str


class Tests(Schema):
    tests: list[Test]
    entries: list[OfferedEntry] = Field(description="Those that a new test may choose from, the best first.")
    texts_left: int


@router.post("", response={201: Test}, openapi_extra=openapi.request_body(ApiForm))
def create(request: HttpRequest) -> Status[dict[str, Any]]:
    """Upload texts, and score them with entries of the board. The options are those of `detectboard compare`."""
    require_known_fields(request, ApiForm)
    requests.count_reading(request)
    form = ApiForm(cast(User, request.user), request.POST, request.FILES)
    require_valid(form)
    return Status(201, _described(form.create()))


@router.get("", response=Tests)
def tests(request: HttpRequest) -> dict[str, Any]:
    """Your tests and your teams', without their results."""
    own = PrivateTest.of(request.user).select_related("team").prefetch_related("steps")
    entries = [{"id": entry.id, "name": entry.name} for entry in offer.offered()]
    texts_left = requests.texts_left(cast(User, request.user))
    return {"tests": list(map(_described, own)), "entries": entries, "texts_left": texts_left}


@router.get("/{uuid:id}", response=dict[str, Any])
def test(request: HttpRequest, id: UUID) -> dict[str, Any]:
    """Where a test stands and, once it is done, the keys that `detectboard compare --json` prints."""
    found = requests.find(request.user, id)
    return _described(found) | (found.folder.json(records.COMPARISON) if found.state == "done" else {})


@router.get("/{uuid:id}/scores.csv")
def scores(request: HttpRequest, id: UUID) -> HttpResponseBase:
    """Every detector's score for every text."""
    return stored_result(requests.find(request.user, id), records.SCORES)


@router.get("/{uuid:id}/report.html")
def report(request: HttpRequest, id: UUID) -> HttpResponseBase:
    """The printable report."""
    return stored_result(requests.find(request.user, id), records.REPORT)


@router.delete("/{uuid:id}", response={204: None})
def delete(request: HttpRequest, id: UUID) -> Status[None]:
    """Delete a test, with its texts and results."""
    requests.find(request.user, id, to_change=True).delete()
    return Status(204, None)


def _described(test: PrivateTest) -> dict[str, Any]:
    """Describe a test. One that was read but could not start has failed, as far as a program is concerned."""
    problem = test.folder.record(PREVIEW, Preview).problem if test.state == "preview" else ""
    return {
        "id": test.pk,
        "name": test.name,
        "team": test.team.name if test.team else None,
        "state": "failed" if problem else test.state,
        "percent": 100 if test.state == "done" else test.percent,
        "error": problem or test.failure or None,
        "expires_at": test.expires_at,
        "url": test.get_absolute_url(),
    }
