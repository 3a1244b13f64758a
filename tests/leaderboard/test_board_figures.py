"""The board says whose figures it shows, at which threshold, and in what order."""

import csv
import re
from types import SimpleNamespace

from evaluator.metrics.names import METRICS
from leaderboard.releases.cards import card_of
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.releases.counts import text_counts
from leaderboard.submissions.models import Run
from leaderboard.web.charts.plots import axis_of
from tests.support.code import NOISE, WORD_LENGTH


def text_of(response):
    return " ".join(re.sub(r"<[^>]+>", "", response.text).split())


def test_false_accusations_are_sorted_and_a_detector_with_no_safe_threshold_shows_its_own(
    stranger, submit_code, worker, release
):
    bodies = {"Either": f"[float(each > 0.35) for each in {NOISE}]", "Noise": NOISE, "Words": WORD_LENGTH}
    for name, body in bodies.items():
        submit_code(f"def score(texts): return {body}", name=name)
    worker.drain()
    Run.objects.update(overruled_because="Its noise is a hash.")

    def exported(**query):
        return stranger.get("/", {"view": "accusations", "format": "json"} | query).json()

    rows = exported()
    either = next(row for row in rows if row["name"] == "Either")
    assert (either["threshold"], 600 < either["flagged_per_1000"] < 700) == ("half", True)
    assert [row["threshold"] for row in rows if row is not either] == ["dev", "dev"]
    for order, column, sign in (
        ("", "tpr_at_1%_fpr", -1),
        ("flagged", "flagged_per_1000", 1),
        ("caught", "caught", -1),
    ):
        rows = exported(order=order)
        assert rows == sorted(rows, key=lambda row: (bool(order and row["threshold_note"]), sign * row[column]))
        page = stranger.get("/", {"view": "accusations", "order": order})
        assert re.findall(r'id="entry-\d+"[^>]*>(\w+)', page.text) == [row["name"] for row in rows]
    best = exported()[0]
    assert f"{best['name']} would catch the most machine texts ({best['tpr_at_1%_fpr']:.1%})" in text_of(page)
    assert (page.text.count("No safe threshold, so"), 'class="rank"' in page.text) == (1, False)
    listed = stranger.get("/api/v1/leaderboard", {"view": "accusations", "order": "caught"}).json()["entries"]
    assert [entry["name"] for entry in listed] == [row["name"] for row in rows]

    query = {"view": "plots", "sort": "eer", "suite": "paraphrase"}
    row = next(csv.DictReader(stranger.get("/", query | {"format": "csv"}).text.splitlines()))
    assert [row[key] for key in ("release", "slice", "metric", "audit")] == ["starter", "paraphrase", "eer", "passed"]
    release.audit, release.waiver = release.audit.replace(failures=["Length tells."]), "A study."
    release.save()
    assert {row["audit"] for row in exported()} == {"failed"}
    for name in ("csv", "markdown", "latex"):
        assert "failed its audit. Length tells. It was published" in stranger.get("/", {"format": name}).text
    for name in ("markdown", "latex"):
        assert "column is its EER" in stranger.get("/", query | {"format": name}).text
        at_half = stranger.get("/", {"view": "accusations", "threshold": "half", "format": name})
        assert "above a probability of 0.5" in at_half.text


def test_the_small_plots_axis_is_no_wider_than_its_intervals_need():
    figures = [{"auroc": {"value": value, "low": value - 0.01, "high": value + 0.01}} for value in (0.5, 0.88)]
    axis = axis_of([SimpleNamespace(metrics=each) for each in figures], METRICS[0])
    assert [text for _, text in axis.ticks] == ["0.5", "0.6", "0.7", "0.8", "0.9"]
    assert axis.place(0.89) - axis.place(0.87) > 4  # percent of its width, twice that on an axis from 0 to 1


def test_the_counts_of_texts_add_up(release, starter, stranger):
    hidden, counts = starter.split("test"), text_counts(release, catalogue_of(release))
    assert counts.overall + counts.others + counts.originals == len(hidden.texts)
    assert counts.distinct == len(hidden.texts) - counts.repeats == len(set(hidden.texts))
    assert f"{counts.overall:,} in all" in stranger.get("/").text


def test_a_card_links_its_sources_and_names_their_suites(release, stranger):
    first, second, *rest = release.manifest.sources
    stated = {
        first.name: {"url": "https://example.org/corpus", "github": "lab/texts@abc1234/data"},
        second.name: {"url": "javascript:alert(1)"},
    }
    first = first.replace(datasets=["lab/texts"], credit="Lab 2023 (arXiv:2301.07597).")
    release.manifest = release.manifest.replace(sources=[first, second, *rest], recipe={"sources": stated})
    release.save()
    linked, unlinked, *_ = card_of(release).sources
    assert [link.url for link in linked.links] == [
        "https://example.org/corpus",
        "https://github.com/lab/texts/tree/abc1234/data",
        "https://huggingface.co/datasets/lab/texts",
        "https://arxiv.org/abs/2301.07597",
    ]
    assert (unlinked.links, "Continuation" in unlinked.suites, "Paraphrase" in unlinked.suites) == ([], True, False)
    assert 'href="https://example.org/corpus"' in stranger.get("/releases/starter/").text
