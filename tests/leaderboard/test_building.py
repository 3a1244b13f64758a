"""Building and growing a release on a deployment: from the command line and in the admin."""

import html
import re

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile

from evaluator.release import folder
from leaderboard.accounts.models import User
from leaderboard.releases import files
from leaderboard.releases.models import Build, HiddenTextView, Release
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Submission
from leaderboard.workflows.publishing import add_draft, publish
from tests.support import releases
from tests.support.endpoint import Endpoint
from tests.support.filler import answers, filler
from tests.support.releases import rows_of, write_lines
from tests.support.workers import new_worker

RECIPE = 'name = "answers"\nsources.texts.files = ["*.jsonl"]\n[[suites]]\nname = "main"\nsources = ["texts"]\n'


def write_sources(path):
    """Write a recipe whose machine texts have Markdown for cleaning to remove."""
    marked = [record | {"text": f"**{record['text']}**"} for record in answers(200, "old")]
    write_lines(path / "texts.jsonl", answers(200) + marked)
    (path / "recipe.toml").write_text(RECIPE)
    return path / "recipe.toml"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    path = tmp_path_factory.mktemp("answers")
    return releases.build(write_sources(path), path / "release")


@pytest.fixture
def current(db, built):
    published = publish(add_draft(built))
    Submission.objects.all().delete()
    Study.objects.all().delete()
    return published


@pytest.fixture
def staff(db, client):
    def sign_in(*permissions):
        user, _ = User.objects.get_or_create(username="staff", is_staff=True)
        user.user_permissions.set(Permission.objects.filter(codename__in=["view_release", *permissions]))
        client.force_login(user)

    return sign_in


def uploaded(path):
    return SimpleUploadedFile(path.name, path.read_bytes())


def holds_all_of(successor, earlier):
    return {tuple(row.values()) for row in rows_of(successor)} > {tuple(row.values()) for row in rows_of(earlier)}


def test_one_command_adds_a_generator_to_the_current_release(current, built, detectboard, tmp_path):
    added = write_lines(tmp_path / "new.jsonl", answers(200, "new", sentences=(6, 12)))
    grown = detectboard("release", "grow", added, "--generator", "new", "--out", tmp_path / "out", "--publish")
    assert grown.error is None, grown.out
    assert "It has every text of answers, unchanged" in grown.out
    assert (Release.current().name, Release.current().previous) == ("answers.2", current)
    assert holds_all_of(files.fetch(Release.current()), built)


def test_building_a_recipe_that_only_adds_keeps_the_current_releases_texts(current, built, detectboard, tmp_path):
    recipe = write_sources(tmp_path)
    write_lines(tmp_path / "more.jsonl", answers(200, "new", sentences=(2, 6)) + answers(200, "long", sentences=(8, 9)))
    detectboard("release", "build", recipe, "--out", tmp_path / "grown")
    detectboard("release", "build", recipe, "--out", tmp_path / "afresh", "--afresh")
    assert holds_all_of(folder.Release.open(tmp_path / "grown"), built)
    assert not holds_all_of(folder.Release.open(tmp_path / "afresh"), built)


def test_a_failed_audit_exits_with_1_and_still_leaves_the_release(db, detectboard, tmp_path):
    (recipe := write_sources(tmp_path)).write_text(RECIPE.replace("[[", "sources.texts.clean = false\n[["))
    assert detectboard("release", "build", recipe, "--out", tmp_path / "out").error == 1
    assert "The audit fails." in detectboard.out
    assert folder.Release.open(tmp_path / "out").suites[0].raw


@pytest.mark.slow
def test_a_raw_test_set_that_fails_its_audit_is_a_draft_whose_card_says_what_it_is(client, staff, tmp_path):
    (recipe := write_sources(tmp_path)).write_text("test_only = true\nsources.texts.clean = false\n" + RECIPE)
    staff("add_build", "view_build")
    client.post("/admin/releases/build/add/", {"uploads": [uploaded(recipe), uploaded(tmp_path / "texts.jsonl")]})
    new_worker().drain()
    draft = Build.objects.get().release
    assert (draft.state, bool(draft.audit.failures)) == ("draft", True)
    card = client.get(publish(draft, "As published.").get_absolute_url()).text
    assert '<span class="tag">raw</span>' in card
    assert "This release is a test only" in card


@pytest.mark.slow
def test_an_admin_adds_a_table_or_a_model_in_one_step(client, staff, current, built, tmp_path):
    address = f"/admin/releases/release/{current.pk}/grow/"
    table = write_lines(tmp_path / "new.jsonl", answers(200, "new", sentences=(6, 12)))
    staff("add_build", "view_build", "view_hidden_text")
    client.post(address, {"uploads": [uploaded(table)], "generator": "--new"})
    with Endpoint(lambda prompt: filler(prompt, 9)) as endpoint:
        client.post(address, {"model": "served", "endpoint": endpoint.url, "name": "served"})
        new_worker().drain()
    builds = Build.objects.order_by("pk")
    assert [(build.error, str(build.release)) for build in builds] == [("", "answers.2"), ("", "served")]
    assert all(holds_all_of(files.fetch(build.release), built) for build in builds)
    assert "by sending them to 127.0.0.1" in HiddenTextView.objects.get().what


def test_growth_sends_hidden_text_out_only_for_staff_who_may_see_it(client, staff, current):
    address = f"/admin/releases/release/{current.pk}/grow/"
    staff()
    assert client.get(address).status_code == 403
    staff("add_build")
    assert "Give either a file to add, or a model" in client.post(address, {}).text
    with Endpoint(filler) as endpoint:
        added = f"""
        generators.served = {{ model = "served", endpoint = "{endpoint.url}" }}
        sources.new.generate = {{ task = "answer", of = "texts", generators = ["served"] }}
        """
        client.post(address, {"uploads": [SimpleUploadedFile("added.toml", added.encode())]})
        client.post(address, {"model": "../a-folder"})
        new_worker().drain()
    first, second = Build.objects.order_by("pk")
    assert ("needs the permission to view hidden text" in first.error, endpoint.requests) == (True, [])
    assert "can name uploaded files only" in second.error


def test_the_admin_sees_what_cleaning_changed_and_hidden_samples_need_their_permission(client, staff, current, built):
    def splits_shown(address):
        page = client.get(address).text
        assert "<del>**</del>" in page
        text = html.unescape(re.sub(r"</?(?:del|ins)>", "", page))
        return {row["split"] for row in rows_of(built) if row["text"][3:40] in text}

    public, hidden = (f"/admin/releases/release/{current.pk}/{part}/texts/" for part in ("cleaning", "hidden-cleaning"))
    staff()
    assert public in client.get(f"/admin/releases/release/{current.pk}/change/").text
    assert set() < splits_shown(public) <= {"train", "dev"}
    assert (client.get(hidden).status_code, HiddenTextView.objects.count()) == (403, 0)
    staff("view_hidden_text")
    assert (splits_shown(hidden), HiddenTextView.objects.count()) == ({"test"}, 1)
    assert "**" not in (built.folder / folder.MANIFEST).read_text()
