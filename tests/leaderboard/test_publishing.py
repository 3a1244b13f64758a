import io
import zipfile

import pytest

from evaluator import fixtures
from evaluator.errors import InputError, Reason
from evaluator.release import folder
from leaderboard.releases.models import Release
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Run
from leaderboard.workflows.publishing import add_draft, discard, publish, retire
from tests.support import releases
from tests.support.code import NOISE, WORD_LENGTH


@pytest.fixture
def draft(db, tmp_path):
    def made(key=None, **changes):
        changes = {"name": "second", "title": "Second"} | changes
        return add_draft(releases.build(fixtures.RECIPES["starter"], tmp_path / changes["title"], key, changes))

    return made


def test_publishing_keeps_the_old_board_and_re_evaluates_behind_new_submissions(client, submit_code, worker, draft):
    entries = [submit_code(f"def score(texts): return {body}") for body in (NOISE, WORD_LENGTH)]
    worker.drain()
    before = client.get("/api/v1/leaderboard").json()
    release = publish(draft())
    assert client.get("/api/v1/leaderboard?release=starter").json() == before
    assert "an earlier release" in client.get("/releases/starter/board/").text
    assert {run.submission for run in release.runs.filter(repeat=True)} == {run.submission for run in entries}

    release.runs.filter(repeat=False).delete()
    release.study.delete()
    newcomer = submit_code(f"def score(texts): return {NOISE}")
    worker.drain()
    assert release.runs.earliest("finished_at") == newcomer
    moves = [entry["previous_rank"] for entry in client.get("/api/v1/leaderboard").json()["entries"]]
    assert sorted(moves, key=str) == [1, 2, None]
    assert "was 2nd" in client.get("/").text


def test_hidden_groups_that_were_public_are_refused_whatever_the_reason(release, draft):
    with pytest.raises(InputError, match=r"were in a public split of another release.*another split key"):
        publish(draft(key=b"another key"), "Please.")
    assert Release.current() == release


def test_a_name_is_for_one_release_and_publishing_again_adds_nothing(release, draft, starter):
    with pytest.raises(InputError, match="already published as starter"):
        publish(draft(name="starter"))
    publish(add_draft(starter))
    count = Run.objects.count()
    assert (publish(add_draft(starter)), Run.objects.count()) == (release, count)


def test_a_failed_audit_needs_a_reason_which_the_public_sees(db, client, starter, tmp_path, detectboard):
    changed = releases.rewritten(starter, tmp_path / "changed", releases.with_line_breaks)
    assert "Its audit fails" in detectboard("release", "publish", changed.folder, "--reason", " ").error
    assert Release.current() is None
    assert detectboard("release", "publish", changed.folder, "--reason", "To <b>study</b> raw text.").error is None
    for path in ("/", "/releases/changed/"):
        assert all(part in client.get(path).text for part in ("formatting alone gives", "To &lt;b&gt;study"))
    assert "failed its audit" in client.get("/releases/").text
    audit = client.get("/api/v1/leaderboard").json()["release"]["audit"]
    assert (audit["passed"], audit["waiver"]) == (False, "To <b>study</b> raw text.")
    assert "formatting alone gives" in audit["failures"][0]
    assert client.get("/api/v1/releases").json()["releases"][0]["audit"] == audit


def test_too_few_hidden_groups_are_refused(db, starter, tmp_path):
    changed = releases.rewritten(
        starter, tmp_path / "changed", lambda row: row | {"group": row["split"] + row["group"][1]}
    )
    with pytest.raises(InputError, match="only 16 hidden groups, and needs 50"):
        publish(add_draft(changed), "Please.")


def test_a_draft_is_nowhere_on_the_public_site(client, release, draft):
    draft()
    paths = [
        "/releases/second/",
        "/releases/second/board/",
        "/releases/second/public.zip",
        "/api/v1/leaderboard?release=second",
    ]
    assert [client.get(path).status_code for path in paths] == [404] * 4
    assert "Second" not in client.get("/releases/").text


def test_retiring_keeps_the_board_and_hands_over_to_the_release_before_unless_it_is_a_demo(
    client, release, draft, submit_code
):
    before = publish(draft(name="before", title="Before", demo=False))
    second = publish(draft())
    waiting = submit_code(f"def score(texts): return {NOISE}")
    retire(second)
    assert Release.current() == before
    assert "a retired release" in client.get("/releases/second/board/").text
    assert [(run.release, run.failure) for run in waiting.submission.runs.all()] == [
        (before, None),
        (second, Reason.RELEASE_RETIRED),
    ]
    assert not second.runs.filter(jobs__done=False).exists()
    retire(before)
    assert Release.current() is None


def test_a_stale_button_changes_no_release(admin_client, release, draft, detectboard, starter):
    second = publish(draft())

    def press(action, which=release):
        admin_client.post(f"/admin/releases/release/{which.pk}/change/", {"action": action, "confirmed": "yes"})
        return Release.current(), Release.objects.get(pk=release.pk).state

    assert press("publish") == press("reinstate") == (second, "published")
    assert press("retire") == press("publish") == press("make-current") == (second, "retired")
    assert "is retired" in detectboard("release", "publish", starter.folder).error
    assert (press("reinstate"), Study.waiting().filter(release=release).exists()) == ((release, "current"), True)
    assert press("make-current", second) == (second, "published")


def test_only_a_draft_can_be_discarded(release, draft, settings):
    discard(second := draft())
    assert not list((settings.MEDIA_ROOT / "releases" / second.digest).glob("*"))
    with pytest.raises(InputError, match="permanent"):
        discard(release)


def test_the_download_is_a_release_without_hidden_text(client, release, starter, tmp_path, detectboard):
    zipfile.ZipFile(io.BytesIO(client.get("/releases/starter/public.zip").getvalue())).extractall(tmp_path)
    copy = folder.Release.open(tmp_path / "starter")
    assert sorted(path.name for path in copy.folder.iterdir()) == ["manifest.json", "public.parquet"]
    assert copy.table("dev") == starter.table("dev")
    assert detectboard.json("evaluate", "builtin:tfidf", "--release", copy.folder)["split"] == "dev"


@pytest.mark.parametrize(("closed", "suites"), [("paraphrases", {"continuation", "humanized"}), ("addresses", None)])
def test_a_suite_is_in_the_download_only_if_all_its_sources_allow(client, draft, tmp_path, closed, suites):
    sources = releases.read_recipe(fixtures.RECIPES["starter"]).sources
    publish(draft(sources=sources | {closed: sources[closed].model_copy(update={"redistribute": False})}))
    response = client.get("/releases/second/public.zip")
    assert (
        (response.status_code == 200) == ("Download the public" in client.get("/releases/second/").text) == bool(suites)
    )
    if suites:
        zipfile.ZipFile(io.BytesIO(response.getvalue())).extractall(tmp_path)
        assert set(folder.Release.open(tmp_path / "second").table("train")["suite"].to_pylist()) == suites
