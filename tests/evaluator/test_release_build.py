import csv
import json
from collections import defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evaluator import fixtures
from evaluator.errors import InputError
from evaluator.release.folder import Release
from tests.support import releases
from tests.support.releases import hc3_records, rows_of, splits_by, write_lines


def test_hc3s_own_files_are_read_with_their_names_as_domains(build, pairs, tmp_path):
    records = hc3_records(pairs)
    records[0]["chatgpt_answers"] = []
    records[1]["chatgpt_answers"] = ["Too many requests in 1 hour. Try again later."]
    write_lines(tmp_path / "finance.jsonl", records[:200])
    write_lines(tmp_path / "medicine.jsonl", records[200:])
    write_lines(tmp_path / "all.jsonl", records)
    release = build('layout = "hc3"\nfiles = ["*.jsonl"]')
    rows, (source,), (suite,) = rows_of(release), release.manifest.sources, release.suites
    assert {(row["domain"], row["label"], row["generator"]) for row in rows} == {
        (domain, *side) for domain in ("finance", "medicine") for side in ((0, ""), (1, "ChatGPT"))
    }
    assert (source.kept, source.dropped) == (2 * len(pairs) - 2, {"empty": 1, "interface error": 1})
    assert len(rows) + sum(suite.dropped.values()) == source.kept


def test_csv_json_lines_and_parquet_give_the_same_files(build, pairs, tmp_path):
    records = [
        {"text": text, "label": label, "group": id} for id, pair in pairs.items() for label, text in enumerate(pair)
    ]
    write_lines(tmp_path / "texts.jsonl", reversed(records))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "texts.parquet")
    with (tmp_path / "texts.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=";").writerows([("Text", "Label", "Group"), *(r.values() for r in records)])
    first, *others = (build(f'files = ["texts.{suffix}"]').manifest.files for suffix in ("csv", "jsonl", "parquet"))
    assert others == [first, first]
    assert build('files = ["texts.csv"]', key=b"another").manifest.files != first


def test_a_question_stays_on_its_side_in_a_later_and_larger_release(build, pairs, tmp_path):
    records = hc3_records(pairs)
    write_lines(tmp_path / "early.jsonl", records[:200])
    write_lines(
        tmp_path / "late.jsonl", [record | {"question": record["question"].upper() + " "} for record in records]
    )
    early, late = (splits_by(build(f'layout = "hc3"\nfiles = ["{name}.jsonl"]'), "group") for name in ("early", "late"))
    assert len(early.keys() & late.keys()) > 180
    assert all(late[group] == splits for group, splits in early.items() if group in late)


def test_near_copies_under_different_questions_share_a_split(build, pairs, tmp_path):
    records = hc3_records(pairs)
    again = [
        {**r, "question": f"Again: {r['question']}", "human_answers": ["Well. " + r["human_answers"][0]]}
        for r in records
    ]
    write_lines(tmp_path / "qa.jsonl", records + [record | {"chatgpt_answers": []} for record in again])
    rows = rows_of(build('layout = "hc3"\nfiles = ["qa.jsonl"]'))
    sides = defaultdict(set)
    for row in rows:
        sides[row["text"].removeprefix("Well. ")[:60]].add(row["split"])
    assert len(rows) - len(sides) > 200
    assert all(len(splits) == 1 for splits in sides.values())


def test_a_group_that_was_once_public_is_not_hidden_by_merging(build, pairs, tmp_path):
    records = hc3_records(pairs)
    write_lines(tmp_path / "early.jsonl", records)
    write_lines(tmp_path / "late.jsonl", records + [r | {"question": f"Again: {r['question']}"} for r in records])
    public = (early := build('layout = "hc3"\nfiles = ["early.jsonl"]')).group_hashes("train", "dev")
    late = 'layout = "hc3"\nfiles = ["late.jsonl"]'
    assert build(late).group_hashes("test") & public
    assert not build(late, earlier=[early]).group_hashes("test") & public


def test_the_starter_is_a_demo_with_nothing_shared_between_splits(starter):
    assert starter.manifest.demo
    assert "hc3" not in json.dumps(starter.manifest.to_json()).lower()
    assert len({row["generator"] for row in rows_of(starter)} - {""}) >= 2
    assert {row["attack"] for row in rows_of(starter)} == {"", "L0", "L1", "L2"}
    for column in ("group", "text"):
        assert all(len(splits) == 1 for splits in splits_by(starter, column).values())


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('files = ["absent/*.csv"]', r"no file matches absent/\*\.csv"),
        ('files = ["texts.csv"]\nlayot = "hc3"', "In source texts, layot is not a key. Did you mean layout"),
        (
            'files = ["texts.csv"]\nfields.question = "prompt"',
            "has no prompt column",
        ),
        ("files = [", "not valid TOML"),
        ('files = ["texts.csv"]', "has no human text: no row of its sources has that label"),
    ],
)
def test_a_bad_recipe_names_the_cause_and_writes_nothing(build, tmp_path, source, message):
    (tmp_path / "texts.csv").write_text("text,label\nOne two three four five six seven eight nine ten eleven.,1\n")
    with pytest.raises(InputError, match=message):
        build(source)
    assert not list(tmp_path.glob("release-*"))


def test_a_release_is_never_overwritten(starter):
    with pytest.raises(InputError, match="already exists"):
        releases.build(fixtures.RECIPES["starter"], starter.folder)


def test_a_changed_file_is_noticed(starter, tmp_path):
    for file in starter.folder.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes() + b"\n")
    with pytest.raises(InputError, match="does not match the hash"):
        Release.open(tmp_path)
