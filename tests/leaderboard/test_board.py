import csv
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from leaderboard.api import schemas
from tests.support import cheats
from tests.support.code import NOISE, WORD_LENGTH

METRICS = ["auroc", "auprc", "eer", "brier", "fpr_at_95_tpr"]


@pytest.fixture
def entries(submit_code, worker):
    bodies = {"<i>noise</i>": NOISE, "words": WORD_LENGTH, "words again": WORD_LENGTH}
    runs = [submit_code(f"def score(texts): return {body}", name=name) for name, body in bodies.items()]
    submit_code("raise SystemExit", name="broken")
    worker.drain()
    return runs


def test_every_metric_and_suite_orders_the_api_and_the_page_alike(client, entries, release):
    for suite in ["overall", *(suite.name for suite in release.suites)]:
        for metric in METRICS:
            query = {"suite": suite, "sort": metric}
            listed = client.get("/api/v1/leaderboard", query).json()["entries"]
            values = [entry["metrics"][metric]["value"] for entry in listed]
            assert values == sorted(values, reverse=metric.startswith("au"))
            assert [entry["rank"] for entry in listed] == [values.index(value) + 1 for value in values]
            assert re.findall(r'id="entry-(\d+)"', client.get("/", query).text) == [
                str(entry["id"]) for entry in listed
            ]
            assert len(listed) == 3


def test_figures_have_intervals_and_four_decimals_at_most(client, entries):
    for entry in client.get("/api/v1/leaderboard").json()["entries"]:
        assert list(entry["metrics"]) == METRICS
        for figure in entry["metrics"].values():
            assert figure["low"] <= figure["value"] <= figure["high"]
            assert all(round(number, 4) == number for number in figure.values())


def test_pages_are_public_say_demo_and_keep_names_as_text(client, entries, release):
    client.logout()
    for path in ("/", "/?view=plots", f"/entries/{entries[0].pk}/"):
        page = client.get(path).text
        assert all(part in page for part in ("Demo data", "&lt;i&gt;noise", "FPR@95"))
        assert "<i>" not in page
    assert release.order_secret not in client.get("/releases/starter/").text
    assert "/api/v1/leaderboard" in client.get("/api/v1/openapi.json").json()["paths"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("suite=x", "overall, continuation"),
        ("sort=x", "auroc, auprc"),
        ("release=%00", "no release"),
        ("suite=humanized&slice=x", "attack/L1"),
        ("training=x", "unseen, seen"),
    ],
)
def test_an_unknown_name_is_a_404_that_lists_the_known_ones(client, release, query, message):
    response = client.get(f"/api/v1/leaderboard?{query}")
    assert (response.status_code, message in response.json()["detail"]) == (404, True)


def test_the_site_is_up_before_any_release(client, db):
    assert "No release is current" in client.get("/").text
    assert client.get("/api/v1/leaderboard").json()["entries"] == []


def names(client, **query):
    return [entry["name"] for entry in client.get("/api/v1/leaderboard", query).json()["entries"]]


def test_equal_entries_share_a_range_and_a_clearly_worse_one_does_not(
    client, submit_code, worker, stranger, starter, tmp_path
):
    honest = cheats.write_table(tmp_path / "honest.zip", starter, known={}).read_bytes()
    for number, name in enumerate("ab"):  # a zip may end in anything
        upload = SimpleUploadedFile("honest.zip", honest + bytes(number))
        client.post("/submit/code/", {"upload": upload, "entry": cheats.ENTRY, "name": name})
    submit_code(f"def score(texts): return {NOISE}")
    worker.drain()
    found = stranger.get("/api/v1/leaderboard").json()
    assert [entry["rank_range"] for entry in found["entries"]] == [[1, 2], [1, 2], [3, 3]]
    assert schemas.Leaderboard.model_validate(found).model_dump(mode="json") == found


def test_every_view_of_every_slice_renders_and_filters_keep_ranks(stranger, entries):
    slices = stranger.get("/api/v1/releases/starter").json()["slices"]
    assert {part["facet"] for part in slices} == {"", "generator", "attack"}
    for part in slices:
        for view in ("ranking", "accusations", "plots"):
            query = {"suite": part["suite"], "slice": part["key"].partition("/")[2], "view": view}
            assert f"{part['human']} human and {part['machine']} machine texts" in stranger.get("/", query).text
    ranks = {entry["name"]: entry["rank"] for entry in stranger.get("/api/v1/leaderboard").json()["entries"]}
    (found,) = stranger.get("/api/v1/leaderboard", {"q": "NOISE submitter"}).json()["entries"]
    assert found["rank"] == ranks[found["name"]]
    assert [
        len(names(stranger, **query)) for query in ({"family": "other"}, {"size": "large"}, {"licence": "mit"})
    ] == [3, 0, 0]


def test_the_api_pages_on_request(stranger, entries):
    first = stranger.get("/api/v1/leaderboard?page_size=2").json()
    second = stranger.get(first["next"]).json()
    assert (first["count"], second["next"]) == (3, None)
    assert [entry["name"] for entry in first["entries"] + second["entries"]] == names(stranger)


def test_queries_do_not_grow_with_the_board_and_a_repeat_costs_one(stranger, submit_code, worker, entries):
    def queries(path):
        with CaptureQueriesContext(connection) as captured:
            assert stranger.get(path).status_code == 200
        return len(captured)

    paths = ["/", "/?view=accusations", "/?view=plots", "/api/v1/leaderboard"]
    before = list(map(queries, paths))
    assert list(map(queries, paths)) == [1] * 4
    for number in range(3):
        submit_code(f"def score(texts): return {NOISE}  # {number}", name=f"more {number}")
    worker.drain()
    assert list(map(queries, paths)) == before
    assert len(names(stranger)) == 6


def test_a_detector_stands_as_its_latest_version_with_every_attempt_counted(stranger, submit_code, worker):
    old = submit_code(f"def score(texts): return {WORD_LENGTH}", name="Mine")
    new = submit_code(f"def score(texts): return {NOISE}", name="mine")
    submit_code(f"def score(texts): return {NOISE}  # again", name="mine", private="on")
    submit_code("raise SystemExit", name="mine")
    worker.drain()
    (entry,) = stranger.get("/api/v1/leaderboard").json()["entries"]
    assert (entry["id"], entry["attempts"]) == (new.pk, 3)
    assert len(names(stranger, versions="all")) == 2
    assert "not on the board" in stranger.get(f"/entries/{old.pk}/").text


@pytest.mark.parametrize("view", ["ranking", "accusations", "plots"])
def test_names_stay_text_in_every_export(stranger, submit_code, worker, view):
    submit_code(f"def score(texts): return {NOISE}", name=(name := r"=1+1 | <b> & 50% \input{x}_"))
    worker.drain()
    exported = {
        form: stranger.get("/", {"view": view, "format": form}) for form in ("csv", "json", "markdown", "latex")
    }
    (row,), (record,) = csv.DictReader(exported["csv"].text.splitlines()), exported["json"].json()
    assert (row["name"], record["name"], list(row)) == (f"'{name}", name, list(record))
    assert r"=1+1 \| \<b\> \& 50% \\input{x}\_" in exported["markdown"].text
    assert r"\& 50\% \textbackslash{}input\{x\}\_" in exported["latex"].text
    assert stranger.get("/api/v1/leaderboard/export", {"view": view, "format": "csv"}).text == exported["csv"].text
