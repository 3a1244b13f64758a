"""The admin says what is happening, and what will happen."""

from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from evaluator.reporting.findings import Findings
from leaderboard.jobs.models import Job
from leaderboard.queue.models import Worker
from leaderboard.releases.models import Build, Release
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Run, State, Submission
from leaderboard.workflows import baseline_times, baselines, builds, reconciler
from tests.support.code import NOISE

WORKERS = "/admin/jobs/worker/"


def page_of(release):
    return f"/admin/releases/release/{release.pk}/change/"


@pytest.fixture
def twin(release):
    """A draft that has the published release's name."""
    draft = Release.objects.get()
    draft.pk, draft.digest, draft.published_at, draft.is_current = None, "another", None, False
    draft.save()
    return draft


def test_what_cannot_be_taken_back_is_asked_first(admin_client, release, twin, submit_code):
    submit_code(f"def score(texts): return {NOISE}")
    Release.objects.filter(pk=twin.pk).update(name="second")
    for which, action, said in [
        (twin, "publish", "Workers score 1 live entry on it"),
        (twin, "discard", "This cannot be undone"),
        (release, "retire", "It stops 1 unfinished run."),
        (release, "retire", "No other release can take over"),
    ]:
        assert said in admin_client.post(page_of(which), {"action": action}).text
    assert [each.state for each in Release.objects.all()] == ["draft", "current"]
    admin_client.post(page_of(release), {"action": "retire", "confirmed": "yes"})
    assert Release.current() is None


def test_a_taken_name_is_reported_before_anything_is_built_or_published(admin_client, release, twin):
    page = admin_client.get(page_of(twin)).text
    assert ("already published as starter" in page, 'value="publish"' in page) == (True, False)
    recipe = SimpleUploadedFile("r.toml", b'name = "starter"')
    for address, fields in [
        ("/admin/releases/build/add/", {"shipped": "starter"}),
        ("/admin/releases/build/add/", {"shipped": "hc3", "name": "starter"}),
        ("/admin/releases/build/add/", {"uploads": recipe, "afresh": "on"}),
        (f"/admin/releases/release/{release.pk}/grow/", {"model": "lab/model", "name": "starter"}),
    ]:
        assert "another name, such as starter.2" in admin_client.post(address, fields).text
    assert not Build.objects.exists()


def test_a_build_stops_at_once_for_a_taken_name_and_can_be_given_another(detectboard, release, tmp_path):
    build = ("release", "build", "starter", "--require-free-name", "--out", tmp_path / "out")
    assert "starter is already published" in detectboard(*build).error
    assert "Cleaning" not in detectboard.err
    assert "lower-case letters" in detectboard(*build, "--name", "Not a name").error
    assert "Built second" in detectboard(*build, "--name", "second").out


def test_a_failed_build_can_be_tried_again_until_its_uploads_expire(admin_client, admin_user, worker):
    made = builds.request_build(admin_user, "", [SimpleUploadedFile("texts.csv", b"text")])
    address = f"/admin/releases/build/{made.pk}/change/"
    worker.drain()
    assert "Try again" in admin_client.get(address).text
    assert "waiting for a worker" in admin_client.post(address, {"action": "retry"}, follow=True).text
    worker.drain()
    assert "must hold one .toml recipe" in Build.objects.get().error
    assert Build.objects.get().uploads_expire_at > timezone.now() + timedelta(hours=23)

    Build.objects.update(uploads_expire_at=timezone.now() - timedelta(minutes=1))
    reconciler.tidy()
    assert not default_storage.exists(made.files[0])
    page = admin_client.post(address, {"action": "retry"}, follow=True).text
    assert ("Its uploads are gone" in page, "Try again" in page, Build.objects.get().done) == (True, False, True)


def test_the_sets_share_out_the_baselines_that_run_on_a_cpu():
    members = [name for each in baselines.SETS.values() for name in each.members]
    assert sorted(members) == sorted(name for name, builtin in baselines.LOCAL.items() if not builtin.large)


def test_a_set_of_baselines_is_entered_and_cancelled(admin_client, release, submit_code):
    submitted = submit_code(f"def score(texts): return {NOISE}")
    assert "Tick at least one" in admin_client.post(page_of(release), {"action": "baselines"}).text
    admin_client.post(page_of(release), {"action": "baselines", "set": "quick"})
    queued = baselines.unfinished(release)
    assert {run.submission.builtin for run in queued.all()} == set(baselines.SETS["quick"].members)
    admin_client.post(page_of(release), {"action": "cancel-baselines", "run": queued.first().pk})
    assert queued.count() == len(baselines.SETS["quick"].members) - 1
    admin_client.post(page_of(release), {"action": "cancel-baselines"})
    reconciler.reconcile()
    assert list(Run.objects.exclude(state=State.CANCELLED)) == [submitted]


def test_a_baseline_is_timed_by_the_published_rates_until_it_has_run_here(release):
    typical = baseline_times.estimates(release)
    assert typical["tfidf"].seconds < 60 < typical["openai-roberta"].seconds < typical["roberta"].seconds
    assert "contrast" not in typical

    def measured(speed, training_seconds):
        Run.objects.update(state=State.RANKED, findings=Findings(speed=speed), trained="somewhere")
        Job.objects.update(seconds=training_seconds)
        return baseline_times.estimates(release)["tfidf"]

    baselines.enter_chosen(release, ["tfidf"])
    assert measured(1e9, 600) == (pytest.approx(600 + baseline_times.FIXED_SECONDS), True)
    assert measured(1, 600).seconds > 600 + release.hidden_texts
    assert measured(1, 0) == typical["tfidf"]  # it reused its training, so it shows nothing of that


def test_hidden_and_flagged_entries_are_listed_with_their_reasons(admin_client, submit_code):
    for changes in ({"hidden_because": "A lookup table."}, {"flag": "Saw the sources."}):
        run = submit_code(f"def score(texts): return {NOISE}")
        Submission.objects.filter(pk=run.submission_id).update(**changes)
    pages = [
        admin_client.get("/admin/submissions/submission/", {"moderation": key}).text for key in ("hidden", "flagged")
    ]
    assert [("lookup table" in page, "Saw the" in page) for page in pages] == [(True, False), (False, True)]


def test_workers_shows_what_waits_how_far_work_has_got_and_who_was_lost(
    admin_client, admin_user, worker, release, submit_code
):
    submit_code(f"def score(texts): return {NOISE}", name="Mine")
    made = builds.request_build(admin_user, "hc3", [])
    Study.request(release, ["tfidf"])
    page = admin_client.get(WORKERS).text
    assert all(
        each in page for each in (f"{made}, from the recipe hc3", "The study of starter", "Checking Mine on starter")
    )

    lease = worker.builds.claim()
    lease.report(log="Reading hc3\nCleaning\nAttacking with synonym\n  30%\n  40%\n")
    assert "Step 6 of 7: Attacking with synonym, 40%" in admin_client.get(WORKERS).text
    lease.finish()
    lease = worker.studies.claim()
    assert f"Step 1 of {len(lease.work.steps)}: TF-IDF" in admin_client.get(WORKERS).text
    lease.finish()

    worker.runs.claim()
    long_ago = timezone.now() - timedelta(minutes=5)
    Job.objects.update(leased_until=long_ago), Worker.objects.update(seen_at=long_ago)
    reconciler.reconcile()
    page = admin_client.get(WORKERS).text
    assert all(each in page for each in (worker.name, "1 worker was lost", "It was on: Checking Mine on starter"))
