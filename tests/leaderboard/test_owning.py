"""Private runs, withdrawing, teams, tokens, e-mail and moderation."""

import re
from datetime import timedelta
from unittest.mock import Mock

import pytest
from allauth.account.models import EmailAddress
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from leaderboard.accounts import outbox
from leaderboard.accounts.models import QueuedMail, Team, Token, User
from leaderboard.workflows.managing import ACTIONS
from leaderboard.workflows.reconciler import send_mail
from tests.support.code import NOISE

CODE = f"def score(texts): return {NOISE}"


def listed(client):
    return [entry["name"] for entry in client.get("/api/v1/leaderboard").json()["entries"]]


def test_a_private_run_is_published_and_then_withdrawn_for_good(client, stranger, other, submit_code, worker):
    run = submit_code(CODE, name="secret", private="on")
    worker.drain()
    entry, own = f"/entries/{run.pk}/", run.submission.get_absolute_url()
    assert [each.get(entry).status_code for each in (client, other, stranger)] == [200, 404, 404]
    assert "It would rank 1 of 1" in client.get(own).text
    assert (other.post(f"{own}publish/").status_code, listed(stranger)) == (404, [])
    client.post(f"{own}publish/")
    assert (stranger.get(entry).status_code, listed(stranger)) == (200, ["secret"])
    client.post(f"{own}withdraw/")
    assert "cannot be published again" in client.post(f"{own}publish/", follow=True).text
    assert (stranger.get(entry).status_code, listed(stranger)) == (404, [])


def test_staff_flag_and_hide_with_a_reason(client, admin_client, stranger, submit_code, worker):
    run = submit_code(CODE, name="odd")
    worker.drain()
    address = f"/entries/{run.pk}/moderate/"
    assert client.post(address, {"action": "clear"}).status_code == 403
    assert "Give a reason" in admin_client.post(address, {"action": "hide"}, follow=True).text
    admin_client.post(address, {"action": "flag", "reason": "Trained on the test's sources."})
    assert "Trained on the test" in stranger.get("/").text
    admin_client.post(address, {"action": "hide", "reason": "A lookup table."})
    assert (listed(stranger), stranger.get(f"/entries/{run.pk}/").status_code) == ([], 404)
    assert "A lookup table." in client.get(run.submission.get_absolute_url()).text
    admin_client.post(address, {"action": "clear"})
    assert listed(stranger) == ["odd"]


def test_a_team_shares_its_submissions_and_its_quota(client, other, user, submit_code, settings):
    settings.SUBMISSIONS_PER_DAY = 1
    client.post("/settings/", {"action": "team", "name": "The Lab"})
    assert "That name is taken" in other.post("/settings/", {"action": "team", "name": "the lab"}).text
    run, team = submit_code(CODE, team="The Lab", private="on"), Team.objects.get()

    def as_team():
        upload = SimpleUploadedFile("detector.py", f"{CODE} # mine".encode())
        return other.post("/submit/code/", {"upload": upload, "entry": "detector:score", "team": "The Lab"})

    assert (other.get(run.submission.get_absolute_url()).status_code, as_team().status_code) == (404, 200)
    other.post(link := f"/teams/join/{team.invitation}/")
    assert other.get(run.submission.get_absolute_url()).status_code == 200
    assert "The Lab has reached the limit" in as_team().text
    assert other.post(f"/teams/{team.pk}/leave/{user.pk}/").status_code == 404
    client.post(f"/teams/{team.pk}/leave/{team.members.get(username='other').pk}/")
    assert [other.get(each).status_code for each in (run.submission.get_absolute_url(), link)] == [404, 404]


def test_a_token_is_hashed_works_in_the_api_alone_and_can_be_revoked(client, stranger, user, release, worker):
    secret = re.search(r"dtb_[\w-]+", client.post("/settings/", {"action": "token", "label": "laptop"}).text)[0]
    assert secret not in str(Token.objects.values()) + client.get("/settings/").text
    bearer = {"headers": {"Authorization": f"Bearer {secret}"}}

    def submit(**fields):
        fields |= {"upload": SimpleUploadedFile("d.py", CODE.encode()), "entry": "d:score"}
        return stranger.post("/api/v1/submissions/code", fields, **bearer)

    assert "no field called 'privat'" in submit(privat="true").json()["detail"]
    made = submit(private="true")
    assert (made.status_code, made.json()["position"]) == (201, 1)
    worker.drain()
    found = stranger.get(f"/api/v1/submissions/{made.json()['id']}", **bearer).json()
    assert (found["state"], found["standing"]["listed"]) == ("ranked", False)
    assert [stranger.get(f"/api/v1/entries/{found['entry']}", **how).status_code for how in (bearer, {})] == [200, 404]
    assert stranger.post(f"/api/v1/submissions/{found['id']}/publish", **bearer).json()["standing"]["listed"]
    assert (client.get("/api/v1/submissions").status_code, stranger.get("/settings/", **bearer).status_code) == (
        401,
        302,
    )
    client.post(f"/settings/tokens/{Token.objects.get().pk}/revoke/")
    assert stranger.get("/api/v1/submissions", **bearer).status_code == 401


@pytest.mark.parametrize(
    ("code", "words"), [(CODE, "It ranks 1 of 1"), ("import nothing_here", "could not be imported")]
)
def test_the_owner_is_mailed_once_when_a_run_ends(user, submit_code, worker, mailoutbox, monkeypatch, code, words):
    user.email = "submitter@example.org"
    user.save()
    run = submit_code(code, name="line\nBcc: x@example.org")
    worker.drain()
    with monkeypatch.context() as outage:
        outage.setattr(outbox, "send_mail", Mock(side_effect=ConnectionRefusedError))
        send_mail()
    assert not mailoutbox
    assert QueuedMail.objects.update(not_before=timezone.now() - timedelta(seconds=1)) == 1
    send_mail()
    send_mail()
    (message,) = mailoutbox
    assert (words in message.body, message.recipients()) == (True, [user.email])
    assert f"?run={run.pk}" in message.body


def test_a_flag_and_hiding_are_independent_and_a_moderator_can_undo_both(other, stranger, submit_code, worker):
    run = submit_code(CODE, name="odd")
    worker.drain()
    User.objects.get(username="other").user_permissions.add(Permission.objects.get(codename="change_submission"))

    def after(action):
        page = other.post(f"/entries/{run.pk}/moderate/", {"action": action, "reason": action}, follow=True)
        run.submission.refresh_from_db()
        return page.status_code, run.submission.flag, listed(stranger)

    assert [after(action) for action in ("hide", "flag", "hide", "unhide", "unflag", "unknown")] == [
        (200, "", []),
        (200, "flag", []),
        (200, "flag", []),
        (200, "flag", ["odd"]),
        (200, "", ["odd"]),
        (200, "", ["odd"]),
    ]


def test_a_teams_entry_stays_with_the_team_when_its_submitter_leaves(
    client, other, user, submit_code, worker, mailoutbox
):
    User.objects.filter(pk=user.pk).update(email="submitter@example.org")
    (team := Team.objects.create(name="Lab", founder=user)).members.add(*User.objects.all())
    run = submit_code(CODE, name="theirs", team="Lab", private="on")
    client.post(f"/teams/{team.pk}/leave/{user.pk}/")
    worker.drain()
    send_mail()
    own = run.submission.get_absolute_url()
    answers = [client.get(own), client.get(f"/entries/{run.pk}/"), *(client.post(f"{own}{a}/") for a in ACTIONS)]
    assert ({answer.status_code for answer in answers}, mailoutbox) == ({404}, [])
    assert ("theirs" in client.get("/submissions/").text, other.get(own).status_code) == (False, 200)
    team.members.clear()
    assert client.get(own).status_code == 200


def test_a_new_password_revokes_tokens_and_reloading_makes_no_second_one(client, stranger, user, mailoutbox):
    user.email = "submitter@example.org"
    user.save()
    pages = [client.post("/settings/", {"action": "token", "label": "laptop"}).text for _ in range(2)]
    assert (["dtb_" in page for page in pages], Token.objects.count()) == ([True, False], 1)
    stranger.post("/accounts/password/reset/", {"email": user.email})
    send_mail()
    form = stranger.get(re.search(r"/accounts/password/reset/key/\S+", mailoutbox[0].body)[0]).url
    assert Token.objects.count() == 1
    stranger.post(form, {"password1": "a long passphrase", "password2": "a long passphrase"})
    assert not Token.objects.exists()


@pytest.mark.parametrize("verification", ["none", "mandatory"])
def test_nobody_can_take_another_users_address(other, user, settings, verification):
    settings.ACCOUNT_EMAIL_VERIFICATION = verification
    EmailAddress.objects.create(user=user, email="taken@example.org", primary=True)
    assert "already registered" in other.post("/accounts/email/", {"action_add": "", "email": "Taken@example.org"}).text
    assert EmailAddress.objects.get().user == user


def test_an_unverified_address_gets_no_results_and_blocks_no_sign_up(other, stranger, user, settings):
    settings.ACCOUNT_EMAIL_VERIFICATION, user.email = "mandatory", "anyone@example.org"
    assert user.trusted_email == ""
    other.post("/accounts/email/", {"action_add": "", "email": "new@example.org"})
    password = dict.fromkeys(["password1", "password2"], "a long passphrase")
    stranger.post("/accounts/signup/", {"username": "new", "email": "new@example.org"} | password)
    assert EmailAddress.objects.get(email="new@example.org").user.username == "new"
    again = stranger.post("/accounts/signup/", {"username": "newer", "email": "new@example.org"} | password)
    assert (again.status_code, User.objects.filter(username="newer").exists()) == (302, False)
