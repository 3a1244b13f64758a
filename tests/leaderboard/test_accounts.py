"""Exporting and deleting an account, changing its address, and the ways into the site."""

import io
import json
import re
import zipfile
from datetime import timedelta
from unittest.mock import Mock

import pytest
from allauth.account.models import EmailAddress
from django.apps import apps
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission
from django.core.files.storage import default_storage
from django.test import Client
from django.utils import timezone

from leaderboard.accounts import outbox
from leaderboard.accounts.models import Hit, QueuedMail, Team, Token, User
from leaderboard.private_tests.models import PrivateTest, Step
from leaderboard.releases.models import Build, Disclosure, HiddenTextView, Release
from leaderboard.results.models import Result
from leaderboard.submissions.models import Run, State, Submission
from leaderboard.workflows import reconciler
from leaderboard.workflows.deleting import delete_user
from leaderboard.workflows.publishing import reinstate, retire
from tests.support.code import NOISE

CODE = f"def score(texts): return {NOISE}"
PASSWORD = "a long passphrase"


@pytest.fixture(autouse=True)
def quick_passwords(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture
def user(user, client):
    user.username, user.email = "quillon", "quillon@example.org"
    user.set_password(PASSWORD)
    user.save()
    client.force_login(user)
    return user


@pytest.fixture
def api(user):
    return Client(headers={"Authorization": f"Bearer {Token.issue(user, 'laptop')}"})


def board(client):
    return client.get("/api/v1/leaderboard", {"release": "starter"}).json()["entries"]


def whole_database():
    return str([list(model._default_manager.values()) for model in apps.get_models()])


def test_a_deleted_user_leaves_an_anonymous_frozen_row_and_nothing_else(
    client, api, stranger, admin_client, user, submit_code, worker, release, django_capture_on_commit_callbacks
):
    telling = f"print('quillon')\n{CODE}"
    public = submit_code(telling, name="quillon's", description="By quillon", training_data="quillon's notes")
    private = submit_code(telling, name="quillon's other", private="on")
    worker.drain()
    Submission.objects.update(flag="quillon cheats")
    retire(release)
    outbox.queue(user.email, "Ranked", "Well done")
    (before,), uploads = board(stranger), [each.upload.name for each in Submission.objects.all()]
    assert "quillon&#x27;s other" in client.get("/settings/delete/").text

    with django_capture_on_commit_callbacks(execute=True):
        page = client.post("/settings/delete/", {"password": PASSWORD}, follow=True)
    assert "Your account is deleted" in page.text
    assert "quillon" not in whole_database()
    assert (any(map(default_storage.exists, uploads)), api.get("/api/v1/submissions").status_code) == (False, 401)
    assert set(Result.objects.values_list("run", flat=True)) == {public.pk}
    (after,) = board(stranger)
    assert [after[name] for name in ("name", "owner", "team")] == ["Deleted entry", None, None]
    assert (after["rank"], after["metrics"], bool(after["flag"])) == (1, before["metrics"], True)
    for run in (public, private):
        assert stranger.get(f"/entries/{run.pk}/").status_code == 404
        for address in (f"/entries/{run.pk}/", f"/submissions/{run.submission_id}/", "/releases/starter/board/"):
            assert admin_client.get(address).status_code in (200, 404)
    reinstate(release)
    assert (board(stranger), Run.objects.filter(submission__builtin="").count()) == ([], 2)


def test_a_team_keeps_its_entry_and_the_attempts_behind_it_until_it_is_deleted(
    other, stranger, admin_client, user, submit_code, worker, release
):
    (team := Team.objects.create(name="Lab", founder=user)).members.add(user, User.objects.get(username="other"))
    submit_code(CODE, name="a trial", private="on")
    kept = submit_code(CODE, name="ours", team="Lab")
    worker.drain()
    admin_client.post(f"/admin/accounts/user/{user.pk}/delete/", {"post": "yes"})
    reconciler.tidy()
    (row,) = board(stranger)
    assert (row["name"], row["team"], row["owner_attempts"]) == ("ours", "Lab", 2)
    assert "quillon" not in str(row) + stranger.get(f"/entries/{kept.pk}/").text
    assert (Team.objects.get().founder.username, default_storage.exists(kept.submission.upload.name)) == ("other", True)
    assert other.get(kept.submission.get_absolute_url()).status_code == 200

    retire(release)
    address = f"/admin/accounts/team/{team.pk}/delete/"
    assert "Team: Lab" in admin_client.get(address).text
    admin_client.post(address, {"post": "yes"})
    reconciler.tidy()
    assert [(row["name"], row["owner"], row["team"]) for row in board(stranger)] == [("Deleted entry", None, None)]
    assert not default_storage.exists(kept.submission.upload.name)


def test_runs_stop_and_uploads_go_even_if_storage_was_down(
    user, submit_code, monkeypatch, django_capture_on_commit_callbacks
):
    Team.objects.create(name="Abandoned", founder=user)
    Team.objects.create(name="Alone", founder=user).members.add(user)
    queued, held = submit_code(CODE), submit_code(CODE, team="Alone")
    uploads = [run.submission.upload.name for run in (queued, held)]
    Run.objects.filter(pk=held.pk).update(state=State.HELD)
    with monkeypatch.context() as outage, django_capture_on_commit_callbacks(execute=True):
        outage.setattr(default_storage, "delete", Mock(side_effect=OSError))
        delete_user(user)
    reconciler.reconcile()
    assert (list(Run.objects.values_list("state", "jobs")), Team.objects.count()) == ([("cancelled", None)] * 2, 0)
    assert all(map(default_storage.exists, uploads))
    reconciler.tidy()
    assert not any(map(default_storage.exists, uploads))


def test_their_private_tests_go_and_other_users_go_on_without_their_detector(user, admin_user, submit_code):
    run, expiry = submit_code(CODE), timezone.now() + timedelta(days=1)
    for owner, name in ((user, "own"), (admin_user, "finished"), (admin_user, "unfinished")):
        test = PrivateTest.objects.create(owner=owner, name=name, expires_at=expiry)
        test.steps.create(kind="score", run=run, done=True)
        test.steps.create(kind="report", done=name == "finished")
    delete_user(user)
    assert list(Step.objects.filter(kind="score").values_list("test__name", "run", "failed")) == [
        ("finished", None, ""),
        ("unfinished", None, "Its owner has deleted it."),
    ]


def test_deleting_takes_the_password_and_allows_no_guessing(client, api, user):
    def delete(password):
        return api.post("/api/v1/account/delete", {"password": password}, "application/json").status_code

    assert "not your password" in client.post("/settings/delete/", {"password": "wrong"}).text
    assert [delete(each) for each in ("", "\ud800", "b", "c", "d", "e", PASSWORD)] == [
        422,
        422,
        400,
        400,
        400,
        400,
        429,
    ]
    assert "limit of 5" in client.post("/settings/delete/", {"password": PASSWORD}).text
    Hit.objects.all().delete()
    assert (delete(PASSWORD), User.objects.count(), client.get("/settings/").status_code) == (204, 0, 302)


def test_what_staff_did_stays_on_record_under_their_name(client, admin_client, user, release):
    Disclosure.objects.create(release=release, host="vendor.example", model="judge", user=user)
    HiddenTextView.objects.create(user=user, what="some texts")
    Build.objects.create(created_by=user, done=True)
    LogEntry.objects.log_actions(user.pk, Release.objects.all(), 2, "Published")
    client.post("/settings/delete/", {"password": PASSWORD})
    for records in ("disclosure", "hiddentextview", "build"):
        assert "quillon (deleted)" in admin_client.get(f"/admin/releases/{records}/").text
    stand_in = LogEntry.objects.get().user
    assert (stand_in.is_active, stand_in.has_usable_password(), stand_in.email) == (False, False, "")
    assert admin_client.get(f"/admin/accounts/user/{stand_in.pk}/password/").status_code == 404


def test_only_a_superuser_deletes_others_and_one_always_remains(client, admin_client, admin_user, user):
    (team := Team.objects.create(name="Lab", founder=admin_user)).members.add(admin_user)
    User.objects.filter(pk=user.pk).update(is_staff=True)
    user.user_permissions.set(Permission.objects.all())
    for address in (f"user/{admin_user.pk}", f"team/{team.pk}"):
        assert client.post(f"/admin/accounts/{address}/delete/", {"post": "yes"}).status_code == 403
    everyone = {"action": "delete_selected", "_selected_action": [user.pk, admin_user.pk], "post": "yes"}
    assert "no superuser" in admin_client.post("/admin/accounts/user/", everyone).text
    assert "no superuser" in admin_client.post("/settings/delete/", {"password": "password"}).text
    assert User.objects.count() == 2
    admin_client.post("/admin/accounts/user/", everyone | {"_selected_action": [user.pk]})
    assert list(User.objects.all()) == [admin_user]


def test_the_export_holds_what_is_the_users_and_nothing_withheld(client, api, other, user, submit_code, worker):
    (team := Team.objects.create(name="Lab", founder=user)).members.add(user)
    run = submit_code(CODE, name="détecteur", team="Lab")
    worker.drain()
    Run.objects.update(staff_log="withheld")

    def exported(response):
        archive = zipfile.ZipFile(io.BytesIO(response.getvalue()))
        return archive, json.loads(archive.read("account.json"))

    archive, data = exported(client.post("/settings/export/"))
    (submission,) = data["submissions"]
    assert (data["email"], data["tokens"][0]["name"], submission["name"]) == (user.email, "laptop", "détecteur")
    assert archive.read(submission["upload"]) == run.submission.upload.read()
    assert submission["runs"][0]["standing"]["metrics"] == board(client)[0]["metrics"]
    for secret in ("withheld", user.password, Token.objects.get().digest, team.invitation):
        assert secret not in str(data)
    assert exported(other.post("/settings/export/"))[1]["submissions"] == []
    Run.objects.update(state=State.HELD)
    assert "auroc" not in str(exported(api.post("/api/v1/account/export"))[1])
    assert [api.post("/api/v1/account/export").status_code for _ in range(4)] == [200, 200, 200, 429]


def confirmation_link():
    return re.search(r"/accounts/confirm-email/\S+", QueuedMail.objects.latest("pk").body)[0]


def test_a_new_address_is_used_once_it_is_confirmed(client, stranger, user, settings):
    settings.ACCOUNT_EMAIL_VERIFICATION = "mandatory"
    EmailAddress.objects.create(user=user, email=user.email, primary=True, verified=True)
    page = client.post("/accounts/email/", {"action_add": "", "email": "new@example.org"}, follow=True)
    assert ("once you follow the link" in page.text, User.objects.get().trusted_email) == (True, user.email)
    stranger.post(confirmation_link())
    assert (User.objects.get().trusted_email, EmailAddress.objects.count()) == ("new@example.org", 1)


def test_a_new_address_is_used_at_once_where_none_is_verified(client, user):
    page = client.post("/accounts/email/", {"action_add": "", "email": "New@example.org"}, follow=True)
    assert ("once you follow the link" in page.text, User.objects.get().trusted_email) == (False, "new@example.org")
    assert (EmailAddress.objects.count(), QueuedMail.objects.count()) == (1, 0)


@pytest.mark.parametrize("confirmed_in", [None, "the same browser", "another browser"])
def test_an_invitation_waits_for_a_sign_up(stranger, user, settings, confirmed_in):
    settings.ACCOUNT_EMAIL_VERIFICATION = "mandatory" if confirmed_in else "none"
    link = f"/teams/join/{Team.objects.create(name='Lab', founder=user).invitation}/"
    assert "sign up, to join Lab" in stranger.get(link, follow=True).text
    fields = {"username": "new", "email": "new@example.org", "password1": PASSWORD, "password2": PASSWORD}
    page = stranger.post("/accounts/signup/", fields, follow=True)
    if confirmed_in:
        stranger = Client() if confirmed_in == "another browser" else stranger
        stranger.post(confirmation_link(), follow=True)
        page = stranger.post("/accounts/login/", {"login": "new", "password": PASSWORD}, follow=True)
    assert "Join Lab?" in page.text
    assert stranger.get("/accounts/login/").url == "/submissions/"


def test_an_expired_form_gets_a_page_of_the_site(user):
    (browser := Client(enforce_csrf_checks=True)).force_login(user)
    page = browser.post("/settings/delete/", {"password": PASSWORD})
    assert (page.status_code, "That form has expired" in page.text, "Sign out" in page.text) == (403, True, True)
