"""Who gets a rank, through the real queue."""

import zlib

import pyarrow.compute as pc
import pytest
from django.contrib.admin.models import LogEntry
from django.core.files.uploadedfile import SimpleUploadedFile

from evaluator import fixtures
from evaluator.errors import Failure, Reason
from evaluator.integrity.outcomes import REASONS
from evaluator.packages.code import pin_code
from evaluator.packages.workspace import stage
from evaluator.release.folder import HIDDEN_SPLITS
from evaluator.sandbox.launching import Confinement
from evaluator.scoring.scorer import Scorer
from leaderboard.api import schemas
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Run, State, Submission
from leaderboard.workflows import baselines
from leaderboard.workflows.publishing import add_draft, publish, retire
from tests.support import cheats, releases
from tests.support.code import NOISE, WORD_LENGTH, write_module

PLAIN = f"def score(texts): return {WORD_LENGTH}"


@pytest.fixture
def submit_table(client, user, release, starter, tmp_path):
    def submit(name, *arguments, **options):
        path = cheats.write_table(tmp_path / "table.zip", starter, *arguments, **options)
        upload = SimpleUploadedFile(path.name, path.read_bytes())
        client.post("/submit/code/", {"upload": upload, "entry": cheats.ENTRY, "name": name})
        return Run.objects.latest("pk")

    return submit


def board(client, **query):
    found = client.get("/api/v1/leaderboard", query).json()
    assert schemas.Leaderboard.model_validate(found).model_dump(mode="json") == found
    return [entry["name"] for entry in found["entries"]], {e["name"]: e["refusals"] for e in found["unranked"]}


def test_a_table_is_listed_below_the_ranking_until_staff_overrule(client, admin_client, stranger, submit_table, worker):
    table, _ = submit_table("Table", "8-word runs"), submit_table("Honest", known={})
    worker.drain()
    assert board(stranger) == (["Honest"], {"Table": [REASONS["recognition"]]})
    pages = ["/", f"/entries/{table.pk}/"]
    assert all(REASONS["recognition"] in stranger.get(path).text for path in pages)
    assert "Scored, but not ranked" in client.get(table.submission.get_absolute_url()).text
    assert "not ranked" in stranger.get(f"/entries/{table.pk}/badge.svg").text
    assert stranger.get(f"/api/v1/entries/{table.pk}").json()["standing"]["rank"] is None
    evidence = [who.get(path).text for who in (client, admin_client) for path in (pages[1], f"/api/v1{pages[1][:-1]}")]
    assert ["fragment_auroc" in page for page in evidence] == [False, False, True, False]

    address = f"/entries/{table.pk}/moderate/"
    assert client.post(address, {"action": "overrule", "reason": "Mine."}).status_code == 403
    admin_client.post(address, {"action": "overrule", "reason": "We read its code."})
    assert board(stranger) == (["Table", "Honest"], {})
    assert "We read its code." in stranger.get(pages[1]).text
    assert "Overruled the tests of integrity on starter. We read" in LogEntry.objects.get().change_message
    retire(table.release)
    assert "frozen" in admin_client.post(address, {"action": "uphold"}, follow=True).text
    assert board(stranger, release="starter")[0] == ["Table", "Honest"]


def test_an_entry_that_knows_the_test_split_but_not_the_reserve_has_no_rank(stranger, submit_table, worker, starter):
    submit_table("Climber", known=cheats.labels_in(starter, "test"))
    worker.drain()
    assert REASONS["reserve"] in board(stranger)[1]["Climber"]


def test_no_published_figure_depends_on_the_reserve(stranger, submit_code, worker, starter):
    reserve = {zlib.crc32(text.encode()) for text in starter.split("reserve").texts}
    flipped = f"[1 - s if __import__('zlib').crc32(t.encode()) in {reserve} else s for t, s in zip(texts, {NOISE})]"
    runs = [submit_code(f"def score(texts): return {body}") for body in (NOISE, flipped)]
    worker.drain()
    first, second = (stranger.get(f"/api/v1/entries/{run.pk}").json() for run in runs)
    assert first["slices"] == second["slices"]
    assert first["findings"] | {"speed": 0} == second["findings"] | {"speed": 0}


def test_a_baseline_is_never_given_the_reserve(release, worker):
    baselines.enter_chosen(release, ["random"])
    worker.drain()
    assert Run.objects.get().jobs.filter(stage="shard").latest("stop").stop == release.hidden_texts


def test_a_sealed_suite_is_unnamed_and_unread_and_exposes_training_on_the_rest(
    client, stranger, release, worker, submit_code, submit_table, tmp_path, starter
):
    recipe = releases.read_recipe(fixtures.RECIPES["starter"])
    sealed = {"sealed": True, "redistribute": False, "credit": "A secret credit."}
    sources = recipe.sources | {
        "secret-humans": recipe.sources["addresses"].model_copy(update=sealed),
        "secret-machines": recipe.sources["paraphrases"].model_copy(update=sealed),
    }
    suites = [recipe.suites[0], recipe.suites[1].model_copy(update={"sources": ["secret-humans", "secret-machines"]})]
    changes = {"name": "sealed", "sources": sources, "suites": suites}
    built = releases.build(fixtures.RECIPES["starter"], tmp_path / "sealed", changes=changes)
    current = publish(add_draft(built))
    Submission.objects.exclude(builtin="tfidf").delete(), Study.objects.all().delete()
    hidden = built.split(*HIDDEN_SPLITS)
    # It knows the open suite's machine texts, and does worse than guessing on the rest.
    known = {
        text: int(suite == "continuation")
        for text, suite, label in zip(hidden.texts, hidden.columns["suite"], hidden.labels, strict=True)
        if label
    }
    trained = submit_table("Trained", known=known)
    printer = submit_code(f"def score(texts): return print(*texts) or {WORD_LENGTH}", name="Printer")
    worker.drain()
    ranked, refused = board(stranger)
    assert ("Printer" in ranked, trained.release) == (True, current)
    assert REASONS["exposure"] in refused["Trained"]
    learnt = Run.objects.get(submission__builtin="tfidf").provenance.training
    assert learnt.machine == built.suites[0].texts["train"]["machine"]

    printer.refresh_from_db()
    sealed_dev = built.labelled("dev", pc.field("source") == "secret-machines").texts
    assert sealed_dev and printer.log and not any(text in printer.log for text in sealed_dev)
    paths = ["/", "/releases/sealed/", "/api/v1/releases/sealed", "/submit/", f"/entries/{printer.pk}/"]
    paths += [f"/api/v1/entries/{printer.pk}", "/releases/sealed/public.zip"]
    seen = b"".join(client.get(path).getvalue() for path in paths)
    assert (b"secret-" in seen, b"secret credit" in seen, b"Two more sources are sealed" in seen) == (
        False,
        False,
        True,
    )
    retire(current)
    assert "A secret credit." in stranger.get("/releases/sealed/").text


@pytest.mark.parametrize("when", ["hidden", "public"])
def test_code_cannot_blame_the_platform(submit_code, worker, when):
    limit = 0 if when == "public" else 400
    run = submit_code(
        "class EndpointError(Exception): pass\nseen = []\ndef score(texts):\n"
        f"    seen.extend(texts)\n    if len(seen) > {limit}: raise EndpointError\n    return {NOISE}"
    )
    worker.drain()
    run.refresh_from_db()
    assert (run.state, run.failure) == (State.FAILED, Reason.RAISED)


def test_a_scorer_runs_no_code_outside_the_sandbox(tmp_path):
    spec = pin_code(write_module(tmp_path, PLAIN), "detector:score")
    (folder := tmp_path / "workspace").mkdir()
    with pytest.raises(Failure, match="no working sandbox"):
        Scorer(spec, stage(spec, folder), Confinement("plain"))


def test_the_weekly_quota_counts_what_meets_hidden_text(client, submit_code, worker, settings):
    settings.SUBMISSIONS_PER_WEEK = None
    submit_code("import absent_package")
    worker.drain()
    client.post(f"/submissions/{submit_code(PLAIN).submission_id}/cancel/")
    withdrawn = submit_code(PLAIN, private="on")
    worker.drain()
    client.post(f"/submissions/{withdrawn.submission_id}/withdraw/")
    assert "1 more" in client.get("/submissions/").text
    waiting = submit_code(PLAIN)
    Run.objects.filter(pk=waiting.pk).update(state=State.FAILED, reason="NO_WORKER")
    assert "limit of 2 submissions scored on hidden text in 7 days. The next is free at" in client.get("/submit/").text
    client.post(f"/submissions/{waiting.submission_id}/withdraw/")
    submit_code(PLAIN)


@pytest.mark.parametrize(
    "body",
    [
        f"s = {NOISE}; return [(x - min(s)) / (max(s) - min(s) + 1e-9) for x in s]",
        f"texts.sort(); return {NOISE}",
        "return [seen.setdefault(text, __import__('random').random()) for text in texts]",
    ],
)
def test_evaluate_refuses_scores_that_depend_on_the_batch(detectboard, data_file, tmp_path, body):
    module = write_module(tmp_path, f"seen = {{}}\ndef score(texts): {body}")
    assert Reason.UNSTABLE.title in detectboard("evaluate", f"{module}:score", "--data", data_file).error


def test_evaluate_says_that_a_table_would_get_no_rank(detectboard, starter, tmp_path):
    table = cheats.write_table(tmp_path / "table.zip", starter, known=cheats.labels_in(starter, "test"))
    found = detectboard.json("evaluate", f"{table}:{cheats.ENTRY}", "--release", starter.folder)
    assert {test: outcome["passed"] for test, outcome in found["integrity"].items()} == {
        "recognition": False,
        "reserve": False,
    }
    assert "would get no rank" in detectboard.err
