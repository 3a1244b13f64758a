"""A release that grows: its successor has every earlier row as it was."""

import io
import json
import zipfile
from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from evaluator import fixtures
from evaluator.building.context import BuildContext
from evaluator.building.growth.additions import read_additions
from evaluator.building.growth.detecting import as_additions
from evaluator.building.growth.growing import grow_release
from evaluator.building.growth.one_step import Addition, additions_for
from evaluator.building.recipe import read_recipe
from evaluator.errors import InputError
from evaluator.release.crossing import crossings
from evaluator.release.exposure import protected_suites
from evaluator.release.folder import Release
from evaluator.release.sharing import shareable_suites, write_download
from leaderboard.home import split_key
from tests.support import releases
from tests.support.endpoint import Endpoint
from tests.support.filler import answers, filler
from tests.support.releases import rows_of, splits_by, write_lines

KEY = b"key"
RECIPE = """
name = "answers"
title = "Answers"
[sources.humans]
files = ["humans.jsonl"]
[sources.models]
files = ["models/{generator}.jsonl"]
[[suites]]
name = "main"
sources = ["humans", "models"]
[[suites]]
name = "attacks"
ranked = false
of = "main"
count = 60
attacks = ["homoglyph"]
"""


def write_sources(folder):
    write_lines(folder / "humans.jsonl", answers(260, domain="qa"))
    write_lines(folder / "models/old.jsonl", answers(260, "old", domain="qa"))
    (folder / "recipe.toml").write_text(RECIPE)
    return folder / "recipe.toml"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    return releases.build(write_sources(folder), folder / "release", KEY)


@pytest.fixture
def grow(base, tmp_path):
    """Grow a release, in a folder that has none of its sources, by additions in TOML or by records."""

    def grown(added, release=base, key=KEY, **options):
        if isinstance(added, str):
            (tmp_path / "added.toml").write_text(added)
            additions = read_additions(tmp_path / "added.toml")
        else:
            file = write_lines(tmp_path / "added.jsonl", added) if added else None
            additions = additions_for(release, Addition(file=file, **options))
        out = tmp_path / f"grown-{len(list(tmp_path.glob('grown-*')))}"
        successor = grow_release(release, additions, out, BuildContext(key, tmp_path, tmp_path / "cache"))
        rows = {row["id"]: row for row in rows_of(successor)}
        assert [rows.pop(row["id"]) for row in rows_of(release)] == rows_of(release)
        assert all(len(splits) == 1 for splits in splits_by(successor, "group").values())
        assert (crossings(successor, [release]), successor.manifest.audit.failures) == ([], [])
        return successor, list(rows.values())

    return grown


def texts_by_slice(release):
    hidden = release.split("test")
    return {part.key: sorted(hidden.texts[row] for row in rows) for part, rows in release.rows_by_slice(hidden).items()}


def test_a_new_generator_is_hidden_and_fitted_to_the_human_texts(base, grow):
    successor, new = grow(answers(260, "new", sentences=(6, 14)))
    manifest = successor.manifest
    assert (manifest.name, manifest.title, manifest.grown_from) == ("answers.2", "Answers (2)", "answers")
    assert manifest.files["public.parquet"] == base.manifest.files["public.parquet"]
    assert {(row["generator"], row["domain"], row["split"]) for row in new} == {
        ("new", "qa", "test"),
        ("new", "qa", "reserve"),
    }
    assert len(new) > 120
    assert texts_by_slice(successor)["main/generator/old"] == texts_by_slice(base)["main"]
    compared = [row for row in rows_of(successor, "main") if row["split"] == "test" and row["generator"] != "old"]
    lengths = [len(row["text"].split()) for row in compared]
    assert roc_auc_score([row["label"] for row in compared], lengths) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_additions_leaves_earlier_rows_alone(base, grow, seed):
    random, release = np.random.default_rng(seed), base
    for step in range(2):
        domain = str(random.choice(["qa", "news"]))
        start, fields = int(random.integers(150, 400)) + 1000 * (domain == "news") * (step + 1), {"domain": domain}
        records = answers(120, start=start, **fields) + answers(120, f"model {step}", start=start, **fields)
        # Copies of earlier texts, from either side, under new questions
        for record, row in zip(records[::9], random.permutation(rows_of(base, "main")), strict=False):
            record["text"] = f"{row['text']} {filler((seed, step, record['question']), 1)}"
        release, new = grow(records, release, public=True)
        assert len(new) > 60
    assert release.manifest.name == "answers.3"


def test_a_generators_file_that_repeats_the_human_texts_adds_none_of_them(grow):
    _, new = grow(answers(260) + answers(260, "new"), generator="named", public=True)
    assert {(row["label"], row["generator"]) for row in new} == {(1, "named")}
    assert {row["split"] for row in new} == {"train", "dev", "test", "reserve"}


def test_a_source_may_come_as_a_suite_of_its_own(grow, tmp_path):
    write_lines(tmp_path / "news.jsonl", answers(150, start=1000) + answers(150, "new", start=1000))
    added = 'name = "more"\nsources.news.files = ["news.jsonl"]\n[[suites]]\nname = "news"\nsources = ["news"]'
    successor, new = grow(added)
    assert (successor.ranked_suites, {row["suite"] for row in new}) == (["main", "news"], {"news"})
    assert [source.name for source in successor.manifest.sources] == ["humans", "models", "news"]


def test_texts_too_short_for_a_suite_are_refused_and_can_make_a_new_one(grow):
    short = answers(260, "terse", sentences=(2, 2))
    with pytest.raises(InputError, match=r"too short for suite main.*Make them a new suite"):
        grow(short, generator="terse")
    _, new = grow(short, generator="terse", new_suite="terse")
    assert {(row["suite"], row["split"], len(row["text"].split())) for row in new} == {("terse", "test", 16)}
    assert min(Counter(row["label"] for row in new).values()) > 80


def test_a_model_answers_the_hidden_questions_that_the_release_holds(base, grow):
    with Endpoint(lambda prompt: filler(prompt, 9)) as endpoint:
        _, new = grow(None, model="served", endpoint=endpoint.url)
    hidden = {row["question"] for row in rows_of(base, "main") if row["split"] in ("test", "reserve")}
    assert len(new) > 100
    assert {row["question"] for row in new} <= hidden
    assert len(endpoint.requests) <= len(hidden)


def test_a_file_joined_to_the_starter_joins_its_groups(starter, grow, tmp_path):
    lines = (fixtures.FOLDER / "starter/paraphrase.jsonl").read_text().splitlines()
    records = [
        {"group": json.loads(line)["group"], "text": filler(line, 20, 7 + n % 13)} for n, line in enumerate(lines)
    ]
    write_lines(tmp_path / "new.jsonl", records)
    added = """
    sources.new = { files = ["new.jsonl"], join = "paragraph", label = "machine", generator = "new" }
    suites = [{ name = "paraphrase", sources = ["new"] }]
    """
    _, new = grow(added, starter, split_key())
    known = {row["group"] for row in rows_of(starter)}
    assert np.mean([row["group"] in known for row in new]) > 0.97


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ('sources.humans.files = ["humans.jsonl"]', "Nothing is new"),
        ('sources.humans = { files = ["humans.jsonl"], clean = false }', "with another value of clean"),
        ('suites = [{ name = "main", paired = true }]', "Suite main is in answers with another value of paired"),
        ('held_out = ["old"]', "old cannot be held out"),
        ('sources.x.files = ["x"]\nsuites = [{ name = "main" }]', "Source x is in no suite"),
        ('suites = [{ name = "main", sorces = [] }]', "sorces is not a key. Did you mean sources"),
    ],
)
def test_what_cannot_be_added_is_refused_with_its_cause(grow, added, message):
    with pytest.raises(InputError, match=message):
        grow(added)


def test_another_key_cannot_grow_a_release(grow):
    with pytest.raises(InputError, match="another split key"):
        grow(answers(100, "new"), key=b"another")


def test_a_whole_recipe_counts_as_growth_only_if_it_adds_and_changes_nothing(base, grow, tmp_path):
    path, context = write_sources(tmp_path), BuildContext(KEY, tmp_path, tmp_path / "cache")
    assert as_additions(read_recipe(path), base, context) is None
    write_lines(tmp_path / "models/new.jsonl", answers(260, "new", domain="qa"))
    assert as_additions(read_recipe(path), base, context) is not None
    successor, new = grow(RECIPE)
    assert {row["generator"] for row in new} == {"new"}
    assert successor.manifest.sources[1].revisions.keys() == {"models/old.jsonl", "models/new.jsonl"}

    path.write_text(RECIPE.partition('[[suites]]\nname = "attacks"')[0])
    assert as_additions(read_recipe(path), base, context) is None
    write_sources(tmp_path)
    write_lines(tmp_path / "humans.jsonl", answers(259, domain="qa"))
    assert as_additions(read_recipe(path), base, context) is None


def test_a_raw_test_set_stays_raw_and_hidden_as_it_grows(build, grow, tmp_path):
    write_lines(tmp_path / "texts.jsonl", answers(60) + answers(60, "old"))
    added = answers(80, "new")
    added[0]["text"] += "  And a **last** line"
    successor, new = grow(added, build('files = ["texts.jsonl"]\nclean = false\nsplit = "test"'), generator="new")
    assert {row["text"] for row in new} == {record["text"] for record in added}
    assert successor.manifest.is_test_only


def test_a_human_only_release_gains_human_texts(build, grow, tmp_path):
    write_lines(tmp_path / "texts.jsonl", answers(60, language="en"))
    release = build('files = ["texts.jsonl"]', 'sources = ["texts"]\nhuman_only = true\nranked = false')
    successor, new = grow([{"text": filler(number), "language": "de"} for number in range(55)], release)
    assert (len(new), successor.manifest.is_human_only, successor.suites[0].languages) == (55, True, ["de", "en"])


def test_human_texts_are_not_taken_for_a_generators_when_a_column_says_who_wrote_them(grow, tmp_path):
    records = [record | {"author": record["label"]} for record in answers(100) + answers(260, "new")]
    records = [{key: record[key] for key in ("question", "text", "author")} for record in records]
    with pytest.raises(InputError, match="labelled machine, but its author is 'human' in 100 rows"):
        grow(records, generator="new")
    write_lines(tmp_path / "prompted.jsonl", records)
    assert grow('[sources.more]\nfiles = ["prompted.jsonl"]\nlabel = "machine"\nfields.label = ""')[1]


def test_answers_without_their_questions_are_refused(grow):
    records = [{"prompt": record["question"], "text": record["text"]} for record in answers(260, "new")]
    with pytest.raises(InputError, match="has no question column"):
        grow(records, generator="new", public=True)


def test_a_public_generator_in_other_letters_is_not_held_out(grow):
    successor, new = grow(answers(260, "again"), generator="OLD")
    assert ({row["generator"] for row in new}, successor.manifest.held_out) == ({"old"}, [])


@pytest.mark.parametrize("key", ['exposure = "fresh"', "sealed = true"])
def test_a_new_generator_leaves_a_private_suite_protected(build, grow, tmp_path, key):
    write_lines(tmp_path / "texts.jsonl", answers(130) + answers(130, "old"))
    successor, _ = grow(answers(130, "new"), build(f'files = ["texts.jsonl"]\n{key}'))
    assert protected_suites(successor.manifest) == ["main"]


def test_a_held_out_generator_leaves_the_public_download_as_it_was(build, grow, tmp_path):
    write_lines(tmp_path / "texts.jsonl", answers(130) + answers(130, "old"))
    release = build('files = ["texts.jsonl"]\nredistribute = true')
    write_lines(tmp_path / "new.jsonl", answers(130, "new"))
    added = 'sources.secret = { files = ["new.jsonl"], sealed = true }'
    successor, _ = grow(f'held_out = ["new"]\n{added}', release)
    write_download(successor, download := io.BytesIO())
    with zipfile.ZipFile(download) as archive:
        assert b"secret" not in archive.read("made.2/manifest.json")
        archive.extractall(tmp_path)
    assert Release.open(tmp_path / "made.2").split("train").texts == release.split("train").texts
    assert shareable_suites(grow(added, release)[0].manifest) == []
