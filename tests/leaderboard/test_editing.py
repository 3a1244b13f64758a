"""Renaming and describing an entry, moving it to a team, and the end of a team."""

import pytest
from django.test import Client

from leaderboard.accounts.models import Team, Token, User
from leaderboard.releases.models import Release
from leaderboard.results.versions import Attempts
from leaderboard.submissions.models import Run, State, Submission
from leaderboard.workflows.publishing import retire
from tests.support.code import NOISE

CODE = f"def score(texts): return {NOISE}"


@pytest.fixture
def team(user, other):
    (made := Team.objects.create(name="Lab", founder=user)).members.add(*User.objects.all())
    return made


@pytest.fixture
def patch(user):
    api = Client(headers={"Authorization": f"Bearer {Token.issue(user, 'tests')}"})
    return lambda run, **changes: api.patch(f"/api/v1/submissions/{run.submission_id}", changes, "application/json")


def holders():
    return list(Submission.objects.order_by("pk").values_list("name", "team__name"))


def test_every_version_is_renamed_and_moved_and_a_frozen_row_is_not(
    client, stranger, submit_code, worker, release, team, patch
):
    first, second = submit_code(CODE, name="old"), submit_code(CODE, name="OLD")
    worker.drain()

    def rows():
        entries = stranger.get("/api/v1/leaderboard", {"release": release.name}).json()["entries"]
        return [(entry["id"], entry["name"], entry["team"], entry["attempts"]) for entry in entries]

    assert rows() == [(second.pk, "OLD", None, 2)]
    client.post(f"/submissions/{first.submission_id}/edit/", {"name": " <b>new\n one ", "team": "Lab"})
    assert rows() == [(second.pk, "<b>new one", "Lab", 2)]
    assert patch(second, description="<i>Counts words.").json()["name"] == "<b>new one"
    assert "&lt;i&gt;Counts words." in stranger.get(f"/entries/{second.pk}/").text
    assert Submission.objects.get(pk=first.submission_id).description == ""
    retire(release)
    assert patch(second, name="later").json()["description"] == "<i>Counts words."
    assert rows() == [(second.pk, "<b>new one", "Lab", 2)]


def test_only_its_owner_or_its_team_edits_it(other, stranger, admin_client, submit_code, team, patch):
    run = submit_code(CODE, name="mine")
    address = f"/submissions/{run.submission_id}/edit/"
    assert [each.post(address, {"name": "x"}).status_code for each in (other, admin_client, stranger)] == [
        404,
        404,
        302,
    ]
    assert holders() == [("mine", None)]
    patch(run, team="Lab")
    other.post(address, {"name": "ours"})
    (own := Team.objects.create(name="Own", founder=team.founder)).members.add(*team.members.all())
    assert "a team&#x27;s entries stay with it" in other.post(address, {"name": "ours", "team": own.name}).text
    assert holders() == [("ours", "Lab")]


def test_bad_changes_are_refused_with_their_cause_and_change_nothing(client, user, submit_code, team, patch, settings):
    settings.SUBMISSIONS_PER_WEEK = 10
    run, _, _ = submit_code(CODE, name="É"), submit_code(CODE, name="ß"), submit_code(CODE, name="é", team="Lab")
    Team.objects.create(name="Theirs", founder=user)
    for changes, status, words in [
        ({"name": "SS"}, 400, "You have another detector called SS"),
        ({"team": "Lab"}, 400, "Lab has another detector called É"),
        ({"team": "Theirs"}, 400, "in no team of that name"),
        ({"team": "\0"}, 400, "team: "),
        ({"name": " "}, 400, "name: This field is required"),
        ({"name": "a\0"}, 400, "Null characters"),
        ({"name": "\ud800"}, 422, "unicode"),
        ({"name": "x" * 201}, 422, "at most 200"),
        ({"nmae": "x"}, 422, "nmae"),
        ({"name": None}, 422, "valid string"),
    ]:
        answer = patch(run, description="changed", **changes)
        assert (answer.status_code, words in str(answer.json()["detail"])) == (status, True), changes
    assert (holders(), Submission.objects.exclude(description="").count()) == (
        [("É", None), ("ß", None), ("é", "Lab")],
        0,
    )
    failed = submit_code(CODE, name="free")
    client.post(f"/submissions/{failed.submission_id}/cancel/")
    assert patch(run, name="free").status_code == 200


def test_a_move_needs_room_in_the_teams_quota_for_every_version(submit_code, team, patch, settings):
    settings.SUBMISSIONS_PER_WEEK = 10
    _, run, _ = submit_code(CODE, name="two"), submit_code(CODE, name="two"), submit_code(CODE, name="one", team="Lab")
    settings.SUBMISSIONS_PER_WEEK = 2
    refused = patch(run, name="renamed", team="Lab")
    assert (refused.status_code, "take Lab past the limit of 2" in refused.text) == (429, True)
    assert holders() == [("two", None), ("two", None), ("one", "Lab")]
    settings.SUBMISSIONS_PER_WEEK = 3
    assert patch(run, team="Lab").json()["team"] == "Lab"


def test_a_shared_task_holds_entries_and_teams_as_they_were(client, admin_client, user, submit_code, team, patch):
    own, teams = submit_code(CODE), submit_code(CODE, team="Lab")
    Release.objects.update(is_task=True, is_current=False)
    assert "cannot move until that has finished" in patch(own, team="Lab").text
    assert patch(own, name="renamed").status_code == 200
    team.members.set([user])
    assert (
        "can leave once that" in client.post(f"/teams/{team.pk}/leave/{user.pk}/", {"dissolve": ""}, follow=True).text
    )
    admin_client.post(f"/admin/accounts/team/{team.pk}/delete/", {"post": "yes"})
    assert dict(Run.objects.values_list("pk", "submission__visibility")) == {own.pk: "public", teams.pk: "withdrawn"}


def test_the_last_member_is_asked_first_and_then_the_name_is_free(client, other, user, submit_code, team):
    submit_code(CODE, name="same"), submit_code(CODE, name="Same", team="Lab")
    team.members.set([user])
    address = f"/teams/{team.pk}/leave/{user.pk}/"
    assert ("You are its last member" in client.post(address).text, team.members.count()) == (True, 1)
    client.post(address, {"dissolve": ""})
    assert holders() == [("same", None), ("Same (2)", None)]
    assert other.post("/settings/", {"action": "team", "name": "lab"}).status_code == 302


def test_ending_a_team_brings_no_replaced_version_back(admin_client, submit_code, release, team):
    replaced, latest = submit_code(CODE, name="ours", team="Lab"), submit_code(CODE, name="ours", team="Lab")
    Submission.objects.filter(pk=latest.submission_id).update(owner=User.objects.get(username="other"))
    Run.objects.update(state=State.RANKED, attempted=True)
    assert Attempts(release).on_board() == {replaced.pk: False, latest.pk: True}
    admin_client.post(
        "/admin/accounts/team/", {"action": "delete_selected", "_selected_action": team.pk, "post": "yes"}
    )
    assert (Team.objects.count(), Attempts(release).on_board()) == (0, {latest.pk: True})
