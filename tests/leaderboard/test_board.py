import re

import pytest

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
    for suite in ["overall", *(suite["name"] for suite in release.suites)]:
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


def test_pages_are_public_say_demo_and_keep_names_as_text(client, entries, release, django_assert_max_num_queries):
    client.logout()
    for path in ("/", f"/entries/{entries[0].pk}/"):
        with django_assert_max_num_queries(4):
            page = client.get(path).text
        assert all(part in page for part in ("Demo data", "&lt;i&gt;noise", "FPR@95"))
        assert "<i>" not in page
    assert release.order_secret not in client.get("/releases/starter/").text
    assert "/api/v1/leaderboard" in client.get("/api/v1/openapi.json").json()["paths"]


@pytest.mark.parametrize(
    ("query", "message"),
    [("suite=x", "overall, continuation"), ("sort=x", "auroc, auprc"), ("release=%00", "no release")],
)
def test_an_unknown_name_is_a_404_that_lists_the_known_ones(client, release, query, message):
    response = client.get(f"/api/v1/leaderboard?{query}")
    assert (response.status_code, message in response.json()["detail"]) == (404, True)


def test_the_site_is_up_before_any_release(client, db):
    assert "No release is current" in client.get("/").text
    assert client.get("/api/v1/leaderboard").json()["entries"] == []
