"""What an entry's page, Compare and Generalisation say, and the files of their charts."""

import html
import re
from types import SimpleNamespace
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from django.core.cache import caches
from django.template.loader import render_to_string
from sklearn.metrics import roc_auc_score

from evaluator.building.growth.additions import Additions, plan_growth
from evaluator.data.dataset import Dataset, Slice
from evaluator.metrics.scale import ScoreScale
from evaluator.reporting.findings import Findings, Mistake, public_findings
from evaluator.reporting.report import report
from evaluator.reporting.rewrites import paired_rows
from leaderboard.releases.models import Release
from leaderboard.results.weaknesses import weakest
from leaderboard.studies.conclusions import carrying_over
from leaderboard.studies.tables import Matrix, MatrixRow
from leaderboard.submissions.models import Submission
from leaderboard.web.charts import files, graphs
from tests.support.code import NOISE


def words_of(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub("<[^>]+>", "", response.text)).split())


def downloads_in(page):
    """The texts in each chart's file, by the file's name."""
    links = re.findall(r'download="([^"]+)" href="data:image/svg\+xml,([^"]+)"', page)
    return {name: list(ElementTree.fromstring(unquote(svg)).itertext()) for name, svg in links}


def test_a_recipes_titles_come_first_and_are_kept_as_a_release_grows(starter):
    manifest = starter.manifest.replace(recipe=starter.manifest.recipe | {"titles": {"attack": {"L1": "Relaxed"}}})
    assert manifest.titles_of("attack", ["L1", "L2", "my_own"]) == {
        "L1": "Relaxed",
        "L2": "Casual (L2)",
        "my_own": "My own",
    }
    assert manifest.titles_of("generator", ["a/Model", "b/Model"]) == {
        "a/Model": "Model (a/Model)",
        "b/Model": "Model (b/Model)",
    }
    more = {"suites": [{"name": "more", "sources": ["addresses", "paraphrases"]}], "titles": {"attack": {"L2": "Chat"}}}
    assert plan_growth(manifest, Additions(**more)).after.titles == {"attack": {"L1": "Relaxed", "L2": "Chat"}}


def test_an_attack_is_paired_in_the_groups_that_have_both_sides():
    groups = {"": range(150), "L0": range(120), "essays": range(60), "answers": range(70, 150), "few": range(80, 140)}
    rows = [(attack, group) for attack, each in groups.items() for group in each]
    attacks = np.array([attack for attack, _ in rows], dtype=object)
    columns = {"suite": np.full(len(rows), "s"), "attack": attacks}
    dataset = Dataset([], (attacks != "").astype(int), [str(group) for _, group in rows], columns)
    for attack, shared in (("essays", range(60)), ("answers", range(70, 120))):
        for side, name in zip(paired_rows(Slice("s", "attack", attack), dataset, "L0"), ("L0", attack), strict=True):
            assert [rows[row] for row in side] == [*rows[:150], *((name, group) for group in shared)]
    assert paired_rows(Slice("s", "attack", "few"), dataset, "L0") is None
    assert paired_rows(Slice("s", "attack", "L0"), dataset, "L0") is None


def test_the_figures_before_rewriting_are_of_the_rewrites_own_originals(starter):
    whole = starter.split("test")
    rewritten = sorted({whole.groups[row] for row in np.flatnonzero(whole.columns["attack"] == "L2")})
    originals = {whole.groups[row] for row in np.flatnonzero(whole.columns["attack"] == "L0")}
    chosen = [group for group in rewritten if group in originals][:50]
    hidden = whole.take(np.flatnonzero((whole.columns["attack"] != "L2") | np.isin(whole.groups, chosen)))
    scores = np.random.default_rng(0).random(len(hidden))
    figures = report(starter, hidden, scores, ScoreScale(), 0.7, {}, resamples=2)
    pair = figures["humanized/attack/L2"].details["paired"]
    humans = (hidden.columns["suite"] == "humanized") & (hidden.labels == 0)
    assert (pair["groups"], pair["threshold"]) == (50, "dev")
    for side, attack in (("before", "L0"), ("after", "L2")):
        rows = (hidden.columns["attack"] == attack) & np.isin(hidden.groups, chosen)
        assert pair[side]["caught"]["value"] == pytest.approx((scores[rows] > 0.7).mean(), abs=1e-4)
        auroc = roc_auc_score(hidden.labels[rows | humans], scores[rows | humans])
        assert pair[side]["auroc"] == pytest.approx(auroc, abs=1e-4)
    assert pair["before"]["caught"] != figures["humanized/attack/L0"].details["dev"]["caught"]


def test_the_weakest_slices_include_the_worst_attack_but_no_reference_or_mixture():
    def suite(name, facet, aurocs, language="en"):
        def result(facet, value, auroc):
            shared = {"suite": name, "languages": [language], "is_unranked": facet != "domain"}
            return SimpleNamespace(facet=facet, value=value, auroc=auroc, metrics={"auroc": auroc}, **shared)

        slices = [result(facet, value, auroc) for value, auroc in aurocs.items()]
        return SimpleNamespace(card=SimpleNamespace(reference="none"), whole=result("", name, 0.9), slices=slices)

    def names(suites, languages):
        return [each.value for each in weakest(suites, languages)]

    ranked = [suite(name, "domain", {f"{name}{step}": 0.4 + step / 100 for step in range(3)}) for name in "abc"]
    attacks = suite("attacks", "attack", {"none": 0.1, "number": 0.6, "homoglyph": 0.505})
    mixing = suite("mixing", "attack", {"none": 0.9, "100% human": 0.3})
    chinese = suite("chinese", "length", {"short": 0.2}, language="zh")
    assert names([*ranked, attacks, mixing, chinese], ["en"]) == ["a0", "b0", "c0", "a1", "b1", "homoglyph"]
    assert names([attacks, mixing, chinese], ["en", "zh"]) == ["short", "homoglyph", "number", "chinese"]


def test_mistakes_are_of_different_texts_and_no_human_one_has_a_generator(starter):
    dev = starter.split("dev")
    group = next(group for group in dev.groups if dev.groups.count(group) > 4)
    scores = dict.fromkeys(starter.examples("dev")[0], 0.5)
    its_own = {dev.texts[row]: 1.0 - dev.labels[row] for row in range(len(dev)) if dev.groups[row] == group}
    mistakes = public_findings(starter, scores | its_own, ScoreScale()).mistakes
    assert [each.probability for each in mistakes["machine"]] == [0, 0.5, 0.5]
    assert [(each.probability, each.generator) for each in mistakes["human"]] == [(1, ""), (0.5, ""), (0.5, "")]

    first = Mistake(text="The same opening. " * 5, probability=1, suite="a", source="b", generator="")
    stored = Findings(mistakes={"human": [first, first.replace(text=first.text + "And more.", suite="c")]})
    assert stored.distinct_mistakes == {"human": [first], "machine": []}


def test_the_pages_of_two_entries_that_share_a_name(stranger, submit_code, worker, release):
    zero_or_one = submit_code("def score(texts): return [float(len(text) % 3 > 0) for text in texts]")
    noise = submit_code(f"def score(texts): return {NOISE}")
    worker.drain()
    Submission.objects.update(name="Twin")
    Submission.objects.filter(pk=noise.submission_id).update(owner=None)
    failed = release.audit.replace(failures=["Length alone tells the classes apart."])
    suites = [suite.replace(ranked=suite.name != "paraphrase") for suite in release.suites]
    Release.objects.update(manifest=release.manifest.replace(suites=suites), audit=failed, waiver="A trial.")

    response = stranger.get(f"/entries/{zero_or_one.pk}/")
    page, half = words_of(response), zero_or_one.results.get(slice="overall").details["half"]
    assert half["flagged"]["value"] > 0.5
    assert "no safe threshold" in page
    assert f"At its own 0.5, it wrongly flags about {round(1000 * half['flagged']['value'])} of every 1,000" in page
    assert f"(it could be up to {round(1000 * half['flagged']['high'])})" in page
    assert "Caught ↑ at its own 0.5" in page
    assert page.count("Written by a person") == 3
    assert "The same machine texts, before and after rewriting" in page
    assert "HuggingFaceTB" not in page
    charts = downloads_in(response.text)
    assert {"ROC", "Human texts flagged", "Machine texts caught", "Guessing", "Twin (submitter)"} < {*charts["roc.svg"]}
    assert {"Humanized, Casual (L2)", "Worse than guessing"} < {*charts["auroc-by-attack.svg"]}

    comparison = words_of(stranger.get("/compare/", {"entry": [zero_or_one.pk, noise.pk]}))
    assert re.search(r"Is one really better\? Twin \((submitter|baseline)\) leads on AUROC", comparison)
    assert "Twin (baseline) is not clearly different from Twin (submitter)" in comparison
    assert "Paraphrase unranked" in page and "Paraphrase unranked" in comparison
    for text in (page, comparison, words_of(stranger.get("/releases/starter/generalisation/"))):
        assert "Length alone tells the classes apart." in text

    for result in zero_or_one.results.all():  # as an earlier version stored them
        result.details.pop("paired", None)
        result.save()
    caches["pages"].clear()
    page = words_of(stranger.get(f"/entries/{zero_or_one.pk}/"))
    assert "The same machine texts" not in page
    assert "no figures that set an attack beside its own originals" in page


@pytest.mark.parametrize(("away", "answer"), [(0.88, "Mostly"), (0.7, "Only in part"), (0.45, "Hardly")])
def test_a_studys_conclusion(away, answer):
    def row(name, *values):
        return MatrixRow(name, [{"value": value} for value in values])

    matrix = Matrix("TF-IDF", ["News", "Essays"], [row("News", 0.9, away + 0.1), row("Essays", away - 0.1, 0.9)])
    assert carrying_over([matrix], "suite") == (
        f"{answer}: mean AUROC is 0.90 on the suite that a baseline was trained on, and {away:.2f} on the others. "
        f"At worst it is {away - 0.1:.2f}, for TF-IDF trained on Essays and tested on News."
    )
    assert carrying_over([Matrix("TF-IDF", ["News"], [row("News", 0.9)])], "suite") == ""


@pytest.mark.parametrize("count", [3, 20])
def test_dots_on_one_spot_are_all_named_on_the_page_and_in_the_file(count):
    names = [f"<b>\x01Detector & {number}" for number in range(count)]
    axis = graphs.unit_axis("Axis")
    graph = graphs.graph("Crowd", "", axis, axis, [graphs.Series("", [(0.5, 0.5)] * count, style="dots", labels=names)])
    page = render_to_string("results/graph.html", {"graph": graph, "chart_source": "A release"})
    assert [html.unescape(name) for name in re.findall("<li>(.*?)</li>", page)] == names
    assert len({dot.number_label.position for dot in graph.numbered_dots}) == count
    in_file = downloads_in(page)["crowd.svg"]
    assert all(any(text.endswith(f"<b> Detector & {number}") for text in in_file) for number in range(count))


def test_the_file_of_a_chart_of_intervals():
    svg = files.intervals_file("AUROC", "A release", [(0, "0.5"), (100, "1")], [files.Bar("One", "0.75", 40, 50, 60)])
    root = ElementTree.fromstring(svg)
    assert list(root.itertext())[1:] == ["AUROC", "A release", "0.5", "1", "One", "0.75"]
    left, right, bar = root.findall("{*}line")
    middle = (float(left.get("x1")) + float(right.get("x1"))) / 2
    assert float(bar.get("x1")) < float(root.find("{*}circle").get("cx")) == middle < float(bar.get("x2"))
