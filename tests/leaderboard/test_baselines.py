import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from django.contrib.auth.models import Permission
from django.core.files.storage import default_storage

from detectors.registry import BUILTINS
from evaluator import fixtures
from evaluator.building.recipe import read_recipe
from leaderboard.jobs.models import Stage
from leaderboard.releases.models import Disclosure
from leaderboard.submissions.models import Run, State
from leaderboard.workflows import baselines
from leaderboard.workflows.publishing import add_draft, discard, publish
from leaderboard.workflows.runs import leases, lifecycle
from leaderboard.workflows.runs.transitions import Event
from tests.support import releases
from tests.support.endpoint import Endpoint


@pytest.fixture
def act(admin_client, release):
    return lambda **fields: admin_client.post(f"/admin/releases/release/{release.pk}/change/", fields, follow=True)


@pytest.fixture
def next_release(tmp_path, release):
    return add_draft(releases.build(fixtures.RECIPES["starter"], tmp_path / "next", changes={"name": "next"}))


def test_one_action_trains_and_ranks_baselines_as_the_command_line_would(act, worker, hub, detectboard, starter):
    page = act(action="baselines", baseline=["majority", "classical-lr", "electra", "endpoint-cot"]).text
    assert "2 baselines are queued" in page
    assert "Not entered. ELECTRA" in page
    worker.drain()
    assert list(Run.objects.values_list("state", flat=True)) == [State.RANKED] * 2
    local = detectboard.json("evaluate", "builtin:classical-lr", "--release", starter.folder)["metrics"]["auroc"]
    ranked = Run.objects.get(submission__builtin="classical-lr").results.get(slice="overall")
    assert ranked.metrics["auroc"]["value"] == round(local["value"], 4)
    assert "0 baselines are queued" in act(action="baselines", baseline=["majority"]).text


def test_training_is_given_public_text_only(release, worker, starter, monkeypatch):
    written, write = [], Path.write_text
    monkeypatch.setattr(Path, "write_text", lambda path, text: written.append(text) or write(path, text))
    baselines.enter_chosen(release, ["tfidf"])
    worker.runs.attempt(leases.claim(worker.record, repeat=True))
    public, hidden = (
        [t[:60] for t in starter.examples(s)[0] if t.isascii() and '"' not in t] for s in ("train", "test")
    )
    assert public[0] in written[0]
    assert not any(
        start in written[0] for start in set(hidden) - set(public) - {t[:60] for t in starter.examples("dev")[0]}
    )


def test_a_baseline_that_comes_fitted_declares_its_sources(release, worker, stranger, monkeypatch):
    corpora = (
        read_recipe(fixtures.RECIPES["corpora"]).sources.keys()
        | read_recipe(fixtures.RECIPES["official"]).sources.keys()
    )
    assert set(BUILTINS["ensemble"].trained_on) <= corpora
    monkeypatch.setitem(BUILTINS, "random", replace(BUILTINS["random"], trained_on=("addresses",)))
    baselines.enter_chosen(release, ["random"])
    worker.drain()
    (entry,) = stranger.get("/api/v1/leaderboard").json()["entries"]
    page = stranger.get(f"/entries/{entry['id']}/").text
    assert (entry["unseen_share"], "it holds sources of" in page, "none from this release" in page) == (0, True, False)


def test_a_discarded_draft_takes_its_trained_baselines_with_it(next_release, worker):
    baselines.enter_chosen(next_release, ["majority"])
    worker.drain()
    assert default_storage.exists(stored := Run.objects.get().trained)
    discard(next_release)
    assert not default_storage.exists(stored)


def test_an_endpoint_runs_by_explicit_choice_and_is_recorded(act, client, worker, release, next_release):
    with Endpoint(lambda prompt: f"Total: {len(prompt) % 100}") as server:
        fields = {"action": "endpoint", "member": "endpoint-few-shot", "url": server.url, "model": "judge"}
        assert "Tick the box" in act(**fields).text
        assert not Run.objects.exists()
        act(**fields, understood="on")
        worker.drain()
    assert "with judge at 127.0.0.1" in client.get(release.get_absolute_url()).text
    assert Run.objects.get().state == State.RANKED
    baselines.enter_chosen(release, ["majority"])
    publish(next_release)
    carried = set(next_release.runs.values_list("submission__builtin", flat=True))
    assert carried == {*baselines.FIRST, "majority"}
    assert "may share hidden texts" in client.get(next_release.get_absolute_url()).text


def test_a_card_says_that_hidden_text_was_sent_once_it_may_have_been(client, admin_user, worker, release):
    def notices():
        return client.get(release.get_absolute_url()).text.count("Hidden text was sent")

    with Endpoint(lambda prompt: 401) as server:
        refused = baselines.enter_endpoint(release, "endpoint-zero-shot", server.url, "judge", admin_user)
        worker.drain()
        assert server.requests
        with lifecycle.locked(refused.pk) as run:
            assert run.reason == "ENDPOINT"
            lifecycle.apply(run, Event.FAILED, run.failure)
        assert notices() == 0

        server.answer = lambda prompt: f"Total: {len(prompt) % 100}"
        second = baselines.enter_endpoint(release, "endpoint-zero-shot", server.url, "judge", admin_user)
        while (lease := leases.claim(worker.record, repeat=True)).work.stage != Stage.SHARD:
            worker.runs.attempt(lease)
        assert notices() == 1
        with lifecycle.locked(second.pk) as run:
            lifecycle.apply(run, Event.CANCELLED)
        assert notices() == 1


def test_a_disclosure_whose_run_is_unknown_stays_on_the_card(client, admin_user, release):
    Disclosure.objects.create(release=release, host="judges.example", model="judge", user=admin_user)
    assert "with judge at judges.example" in client.get(release.get_absolute_url()).text


def test_staff_who_cannot_view_hidden_text_cannot_send_it_out(client, user, release):
    user.is_staff = True
    user.save()
    user.user_permissions.set(Permission.objects.filter(codename__in=["view_release", "change_release"]))
    fields = {
        "action": "endpoint",
        "member": "endpoint-cot",
        "url": "http://127.0.0.1/v1",
        "model": "m",
        "understood": 1,
    }
    assert client.post(f"/admin/releases/release/{release.pk}/change/", fields).status_code == 403
    assert not Disclosure.objects.exists()


def test_a_trained_folder_is_submitted_as_a_zip_or_from_the_hub(
    client, user, worker, hub, detectboard, data_file, tmp_path
):
    detectboard.json("train", "tfidf", "--data", data_file, "--out", tmp_path / "mine")
    hub.push("lab/mine", tmp_path / "mine")
    with Path(shutil.make_archive(tmp_path / "mine", "zip", tmp_path, "mine")).open("rb") as archive:
        for fields in ({"upload": archive}, {"model": "lab/mine"}):
            assert client.post("/submit/", fields).status_code == 302
    worker.drain()
    first, second = client.get("/api/v1/leaderboard").json()["entries"]
    assert (first["kind"], first["name"], first["metrics"]) == ("weights", "mine", second["metrics"])


def test_a_submitter_cannot_enter_an_endpoint(client, user, release, hub, detectboard, data_file, tmp_path):
    options = ["--data", data_file, "--out", tmp_path / "mine", "--set", "url=http://127.0.0.1/v1"]
    detectboard.json("train", "endpoint-few-shot", *options)
    hub.push("lab/mine", tmp_path / "mine")
    assert "Only staff" in client.post("/submit/", {"model": "lab/mine"}).text
