"""Versions, attempts, submitting again, declared training data, and boards that are frozen."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evaluator import fixtures
from leaderboard.accounts.models import Team
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Run, State, Submission
from leaderboard.workflows.publishing import add_draft, publish, retire
from tests.support import releases
from tests.support.code import NOISE, WORD_LENGTH

pytestmark = pytest.mark.slow

BETTER, WORSE = (f"def score(texts): return {body}" for body in (WORD_LENGTH, NOISE))


def entries(client, **query):
    return client.get("/api/v1/leaderboard", query).json()["entries"]


def upload(client, code, **fields):
    fields |= {"upload": SimpleUploadedFile("d.py", code.encode()), "entry": "d:score", "replace": "on"}
    return client.post("/submit/code/", fields, follow=True)


@pytest.fixture
def publish_another(tmp_path):
    def published(**changes):
        built = releases.build(fixtures.RECIPES["starter"], tmp_path / "second", changes={"name": "second"} | changes)
        release = publish(add_draft(built))
        Submission.objects.filter(owner=None).delete(), Study.objects.all().delete()
        return release

    return published


def test_withdrawing_brings_back_no_earlier_version_and_hides_no_attempt(
    client, stranger, submit_code, worker, publish_another
):
    first, second = submit_code(BETTER, name="Mine"), submit_code(WORSE, name="Mine")
    unseen = submit_code(WORSE, name="Other", private="on")
    submit_code(BETTER, name="Kept")
    worker.drain()
    for run in (second, unseen):
        client.post(f"/submissions/{run.submission_id}/withdraw/")
    assert [(e["name"], e["attempts"], e["owner_attempts"]) for e in entries(stranger)] == [("Kept", 1, 4)]
    assert "4 by its owner" in stranger.get("/").text
    publish_another()
    worker.drain()
    assert first.submission.runs.filter(state=State.RANKED).count() == 2
    assert [(e["name"], e["owner_attempts"]) for e in entries(stranger)] == [("Kept", 4)]


def test_withdrawing_a_version_that_was_never_public_leaves_the_board_alone(client, stranger, submit_code, worker):
    first, second = submit_code(BETTER, name="Mine"), submit_code(WORSE, name="Mine", private="on")
    worker.drain()
    client.post(f"/submissions/{second.submission_id}/withdraw/")
    assert [entry["id"] for entry in entries(stranger)] == [first.pk]


def test_a_retired_board_keeps_its_ranks_and_marks_what_was_taken_down(
    client, admin_client, stranger, submit_code, worker, release
):
    runs = {name: submit_code(code, name=name) for name, code in (("Gone", BETTER), ("Rude", WORSE), ("Stays", WORSE))}
    late = submit_code(BETTER, name="Stays", private="on")
    worker.drain()
    Study.request(release, ["tfidf"])
    before = [(e["id"], e["rank"], e["rank_range"]) for e in entries(stranger)]
    retire(release)
    client.post(f"/submissions/{late.submission_id}/publish/")
    client.post(f"/submissions/{runs['Gone'].submission_id}/withdraw/")
    admin_client.post(f"/entries/{runs['Rude'].pk}/moderate/", {"action": "hide", "reason": "Its name."})
    after = entries(stranger, release="starter")
    assert [(e["id"], e["rank"], e["rank_range"]) for e in after] == before
    assert {e["name"]: e["removed"] for e in after} == {"Gone": "withdrawn", "Removed by staff": "hidden", "Stays": ""}
    for view in ("ranking", "plots", "accusations"):
        page = stranger.get("/releases/starter/board/", {"view": view}).text
        assert (">withdrawn<" in page, "Rude" in page, f"/entries/{runs['Gone'].pk}/" in page) == (True, False, False)
    assert (Study.waiting().exists(), "was stopped" in stranger.get("/releases/starter/generalisation/").text) == (
        False,
        True,
    )


def test_submit_again_keeps_the_name_the_team_and_the_privacy(client, other, user, submit_code, worker):
    Team.objects.create(name="Lab", founder=user).members.add(user)
    run = submit_code("import absent", name="Fix me", team="Lab", private="on", trained_on=["rewrites"], scale="raw")
    worker.drain()
    link = f"/submit/code/?again={run.submission_id}"
    assert link in client.get(run.submission.get_absolute_url()).text
    page = client.get(link).text
    expected = ('value="Fix me"', 'value="Lab" selected', 'value="raw" selected', 'value="detector:score"')
    assert all(part in page for part in expected)
    form = client.get(link).context["form"]
    assert (form["private"].value(), form["trained_on"].value()) == (True, ["rewrites"])
    assert other.get(link).status_code == 404


def test_an_identical_resubmission_gets_the_name_team_and_privacy_asked_for(client, other, stranger, user, worker):
    Team.objects.create(name="Lab", founder=user).members.add(user)
    upload(client, BETTER, name="First")
    worker.drain()
    assert "none was made in your name" in upload(other, BETTER, name="Stolen", private="on").text
    assert "It is now private" in upload(client, BETTER, name="Second", team="Lab", private="on").text
    assert entries(stranger) == []
    assert "It is now public" in upload(client, BETTER, team="Lab").text
    assert [(e["name"], e["team"]) for e in entries(stranger)] == [("Second", "Lab")]
    assert Run.objects.count() == 1


@pytest.mark.parametrize(("code", "name"), [(BETTER, "Ёж"), (BETTER, "Renamed"), (WORSE, "Renamed")])
def test_resubmitting_is_no_free_way_back_to_an_earlier_version(client, user, worker, code, name):
    upload(client, BETTER, name="Ёж"), upload(client, WORSE, name="ёж")
    worker.drain()
    upload(client, code, name=name)
    assert list(Submission.objects.values_list("name", flat=True)) == [name, "ёж", "Ёж"]


def test_resubmitting_what_the_platform_failed_runs_it_again_at_once(client, user, release):
    upload(client, BETTER)
    Run.objects.update(state=State.FAILED, reason="INTERNAL")
    upload(client, BETTER)
    assert [run.state for run in Submission.objects.get().runs.all()] == [State.QUEUED, State.FAILED]


def test_training_data_is_chosen_or_read_from_the_card_and_readers_filter_on_it(
    client, stranger, submit_code, worker, hub, publish_another
):
    sources = releases.read_recipe(fixtures.RECIPES["starter"]).sources
    known_as = {"datasets": ["Lab/Rewordings"]}
    publish_another(sources=sources | {"paraphrases": sources["paraphrases"].model_copy(update=known_as)})
    hub.push("lab/code", {"d.py": WORSE}, cardData={"datasets": "lab/rewordings"})
    ticked = client.get("/submit/training-data/", {"repository": "lab/code", "trained_on": "none"}).text
    assert [line.split('value="')[1].split('"')[0] for line in ticked.splitlines() if " checked" in line] == [
        "paraphrases"
    ]
    client.post("/submit/code/", {"repository": "lab/code", "entry": "d:score", "name": "card", "trained_on": "none"})
    submit_code(WORSE, name="ticked", trained_on=["continuations"])
    submit_code(WORSE, name="none", trained_on=["none"])
    submit_code(WORSE, name="silent")
    assert "Choose from: addresses" in upload(client, BETTER, trained_on=["hc3"]).text
    worker.drain()
    assert {e["name"]: (e["seen_suites"], e["unseen_share"]) for e in entries(stranger)} == {
        "card": (["paraphrase"], 0.6667),
        "ticked": (["continuation", "humanized"], 0.3333),
        "none": ([], 1),
        "silent": ([], None),
    }

    def names(**query):
        return {entry["name"] for entry in entries(stranger, **query)}

    assert (names(training="unseen"), names(training="unknown")) == ({"none"}, {"silent"})
    assert names(training="unseen", suite="paraphrase") == {"none", "ticked"}
    assert stranger.get("/?suite=paraphrase").text.count("trained on this source") == 1


def test_sources_that_a_submitter_was_never_asked_about_are_undeclared(stranger, submit_code, worker, publish_another):
    submit_code(WORSE, trained_on=["none"])
    recipe = releases.read_recipe(fixtures.RECIPES["starter"])
    suites = [recipe.suites[0], recipe.suites[1].model_copy(update={"sources": ["addresses", "renamed"]})]
    publish_another(sources=recipe.sources | {"renamed": recipe.sources["paraphrases"]}, suites=suites)
    worker.drain()
    assert [(e["unseen_suites"], e["unseen_share"]) for e in entries(stranger)] == [(["continuation"], None)]


def test_a_frozen_row_keeps_what_it_said(client, stranger, user, worker, release, publish_another):
    upload(client, BETTER, name="Mine", trained_on=["addresses"])
    worker.drain()
    publish_another(), retire(release)
    (before,) = entries(stranger, release="starter")
    upload(client, BETTER, name="A secret name", private="on", trained_on=["none"])
    assert entries(stranger, release="starter") == [before | {"removed": "withdrawn"}]


def test_what_staff_said_of_a_detector_holds_when_it_is_submitted_again(client, user, release):
    upload(client, BETTER)
    Submission.objects.update(flag="A warning.", hidden_because="A reason.")
    assert "Staff have taken it off the board." in upload(client, BETTER).text
    client.post(f"/submissions/{Submission.objects.get().pk}/withdraw/")
    upload(client, BETTER)
    assert list(Submission.objects.values_list("flag", "hidden_because")) == [("A warning.", "A reason.")] * 2


def test_a_teams_private_entry_is_not_published_by_an_oversight(client, other, user, release):
    Team.objects.create(name="Lab", founder=user).members.add(*type(user).objects.all())
    upload(client, BETTER, name="Ours", team="Lab", private="on")
    assert "It is an entry of Lab" in upload(client, BETTER, name="Mine").text
    assert "still private" in upload(other, BETTER, team="Lab").text
    assert list(Submission.objects.values_list("name", "visibility")) == [("Ours", "private")]


def test_a_cancelled_run_on_a_new_release_is_queued_again_by_resubmitting(client, user, worker, publish_another):
    upload(client, BETTER)
    worker.drain()
    second = publish_another()
    client.post(f"/submissions/{Submission.objects.get().pk}/cancel/")
    upload(client, BETTER)
    assert [run.state for run in Submission.objects.get().runs.filter(release=second)] == ["queued", "cancelled"]


def test_moving_an_entry_into_a_team_needs_room_in_its_quota(client, other, user, release, settings):
    settings.SUBMISSIONS_PER_WEEK = 1
    Team.objects.create(name="Lab", founder=user).members.add(*type(user).objects.all())
    upload(other, WORSE, team="Lab"), upload(client, BETTER)
    assert "Lab has reached the limit" in upload(client, BETTER, team="Lab").text
