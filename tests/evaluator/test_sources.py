import csv
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evaluator import fixtures
from evaluator.building.context import BuildContext
from evaluator.building.corpora import file_sources
from evaluator.building.corpora.sources import read_source
from evaluator.building.recipe import Fields, Source, read_recipe
from evaluator.errors import InputError
from tests.support import releases
from tests.support.releases import hc3_records, rows_of, splits_by, write_lines


def write_glc(folder, pairs, sides=("AI", "Human")):
    for side in sides:
        rows = [(f"[urlsf_subset01]-[{n}]", pair[side == "AI"]) for n, pair in enumerate(pairs.values())]
        rows = [*rows[3:], ("a piece of prose", "that was split at a comma")] if side == "AI" else rows[:-2]
        (folder / side).mkdir(parents=True)
        with (folder / side / f"urlsf_subset01{'' if side == 'AI' else ' (1)'}.csv").open("w", newline="") as file:
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows([("uid", "text"), *rows])


def test_glc_is_joined_on_uid_with_broken_rows_counted_and_no_generator_invented(build, pairs, tmp_path):
    write_glc(tmp_path, pairs)
    release = build('layout = "glc"')
    assert release.manifest.sources[0].dropped == {"broken row": 1, "no counterpart": 5}
    assert {row["generator"] for row in rows_of(release)} == {""}
    assert len(splits_by(release, "group")) <= len(pairs) - 5


@pytest.mark.parametrize(("present", "missing"), [("AI", "human"), ("Human", "machine")])
def test_glc_names_the_side_that_is_missing(build, pairs, tmp_path, present, missing):
    write_glc(tmp_path, pairs, [present])
    with pytest.raises(InputError, match=f"{missing} side is missing"):
        build('layout = "glc"')


def test_glc_comes_from_its_repository_at_the_pinned_commit_once(build, pairs, tmp_path, monkeypatch):
    served, commit = tmp_path / "served", "abc1234" + "0" * 33
    write_glc(files := served / "lab/glc" / commit / "csv", pairs)
    tree = [{"path": str(path.relative_to(files.parent)), "type": "blob"} for path in files.rglob("*.csv")]
    write_lines(served / "repos/lab/glc/commits/abc1234", [{"sha": commit}])
    write_lines(served / "repos/lab/glc/git/trees" / commit, [{"tree": tree}])
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in ("GITHUB_API", "GITHUB_FILES"):
            monkeypatch.setattr(file_sources, name, f"http://127.0.0.1:{server.server_port}")
        first = build('layout = "glc"\ngithub = "lab/glc@abc1234/csv"')
        files.rename(tmp_path / "gone")
        assert build('layout = "glc"\ngithub = "lab/glc@abc1234/csv"').manifest == first.manifest
        with pytest.raises(InputError, match="lab/glc could not be downloaded"):
            build('layout = "glc"\ngithub = "lab/glc@fffffff/csv"')
        server.shutdown()
    assert first.manifest.sources[0].revisions["lab/glc"] == commit


def test_the_shipped_hc3_recipe_gives_the_same_files_from_the_hub_and_from_a_local_copy(hub, pairs, tmp_path):
    write_lines(tmp_path / "copy/medicine.jsonl", hc3_records(pairs))
    write_lines(tmp_path / "copy/all.jsonl", hc3_records(pairs))
    name, _, pinned = read_recipe(fixtures.RECIPES["hc3"]).sources["hc3"].hub.partition("@")
    hub.push(name, tmp_path / "copy", commit=pinned)
    hub.push(name, {"medicine.jsonl": "changed since"})
    remote = releases.build(fixtures.RECIPES["hc3"], tmp_path / "remote")
    local = releases.build(fixtures.RECIPES["hc3"], tmp_path / "local", root=tmp_path / "copy", local_copies=True)
    assert remote.manifest.files == local.manifest.files
    assert hub.downloads == [(name, "medicine.jsonl")]


def test_layouts_are_described_by_mapping_fields(build, pairs, tmp_path):
    humans, machines = map(list, zip(*pairs.values(), strict=True))
    alternating = [{"content": text, "label": label} for pair in pairs.values() for label, text in enumerate(pair)]
    files = {
        "news_gpt-3.5.json": {"original": humans, "sampled": machines},
        "turns.jsonl.train": alternating,
        "human.json": humans,
        "machine.json": machines,
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content, indent=1))
    parallel = build('files = ["{domain}_{generator}.json"]\nfields = {human = "original", machine = "sampled"}')
    in_turns = build('files = ["turns.*"]\nfields.text = "content"\nrows_per_group = 2')
    side = 'files = ["{0}.json"]\nlabel = "{0}"\njoin = "essay"\nrows_per_group = 1\n'
    joined = build(f"{side.format('human')}[sources.other]\n{side.format('machine')}", 'sources = ["texts", "other"]')
    assert {(row["domain"], row["generator"]) for row in rows_of(parallel)} == {("news", ""), ("news", "gpt-3.5")}
    groups = [set(splits_by(release, "group")) for release in (parallel, in_turns, joined)]
    assert len(set.intersection(*groups)) > 0.9 * len(pairs)
    assert len(set.union(*groups)) <= len(pairs)


def test_a_sample_is_a_fixed_number_of_groups(build, pairs, tmp_path):
    pq.write_table(
        pa.Table.from_pylist([{"question": q, "a": h, "b": m} for q, (h, m) in pairs.items()]), tmp_path / "qa.parquet"
    )
    (source,) = build('files = ["qa.parquet"]\nfields = {human = "a", machine = "b"}\nsample = 200').manifest.sources
    assert (source.kept, source.dropped) == (400, {"not sampled": 2 * len(pairs) - 400})


def test_a_held_out_generator_is_in_the_hidden_split_only(build, pairs, tmp_path):
    records = [{"h": h, "m": m, "generator": "ab"[n % 2]} for n, (h, m) in enumerate(pairs.values())]
    write_lines(tmp_path / "texts.jsonl", records)
    source = 'files = ["texts.jsonl"]\nfields = {human = "h", machine = "m"}'
    splits = splits_by(build(source, top='held_out = ["b"]'), "generator")
    assert (splits["a"], splits["b"]) == ({"train", "dev", "test", "reserve"}, {"test", "reserve"})
    with pytest.raises(InputError, match=r"held_out names c, which wrote no text\. The generators are: a, b"):
        build(source, top='held_out = ["c"]')


def test_a_human_only_suite_is_kept_whole_in_the_hidden_split(build, pairs, tmp_path):
    records = hc3_records(pairs)
    write_lines(tmp_path / "qa.jsonl", records[70:])
    write_lines(tmp_path / "essays.jsonl", [{"text": record["human_answers"][0]} for record in records[:80]])
    source = 'layout = "hc3"\nfiles = ["qa.jsonl"]\n'
    source += '[sources.essays]\nfiles = ["essays.jsonl"]\nlabel = "human"\nexposure = "fresh"'
    release = build(
        source,
        'sources = ["texts"]\n[[suites]]\nname = "fair"\nsources = ["essays"]\nhuman_only = true\nranked = false',
    )
    assert [(row["split"], row["label"]) for row in rows_of(release, "fair")] == [("test", 0)] * 80
    assert [suite.exposure for suite in release.suites] == [
        dict.fromkeys(["human", "machine"], "public-source"),
        {"human": "fresh"},
    ]
    assert release.manifest.audit.failures == []
    assert all(len(splits) == 1 for splits in splits_by(release, "group").values())


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        ('sources = ["other"]', "uses other, which is not a source"),
        ('sources = ["texts"]\nhuman_only = true', "set ranked = false"),
        ('sources = ["texts"]\nranked = false', "at least one ranked suite"),
        ('of = "main"\nmixing = true\nranked = false', "not a suite of both classes above it"),
        ('sources = ["texts"]\n[[suites]]\nname = "overall"\nsources = ["texts"]', "a name of its own"),
        ('sources = ["texts"]\nattacks = ["typos"]', 'must be "homoglyph"'),
    ],
)
def test_a_suite_that_makes_no_sense_is_refused(build, suite, message):
    with pytest.raises(InputError, match=message):
        build('layout = "sotu"', suite)


def test_every_shipped_recipe_is_valid():
    assert [read_recipe(path).name for path in fixtures.RECIPES.values()] == ["corpora", "hc3", "official", "starter"]


def test_a_domain_typed_in_two_ways_is_one_domain(pairs, tmp_path):
    domains = ["NEWS.", *["News"] * (len(pairs) - 1)]
    records = [{"h": h, "m": m, "domain": domain} for (h, m), domain in zip(pairs.values(), domains, strict=True)]
    write_lines(tmp_path / "texts.jsonl", records)
    rows = read_source(
        "texts", Source(files=["texts.jsonl"], fields=Fields(human="h")), BuildContext(b"", tmp_path, tmp_path)
    ).rows
    assert {row.domain for row in rows} == {"News"}
