import csv
import json
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluator.data.layout import Layout
from evaluator.data.tables import read_table
from evaluator.errors import InputError


def read_scores(folder, content, name="scores.csv"):
    (path := folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(path, ["label", "score"])
    return Layout().labels(table).tolist(), table.scores("score")[0].tolist()


@pytest.mark.parametrize(
    "content",
    [
        "label,score\n0,0.25\n1,0.5\n",
        "\ufeffLabel,SCORE\r\nHuman,0.25\r\nAI,.5",
        "label;score\n0;0,25\n1;0,5\n",
        "sep=;\nlabel;score\n0;0.25\n1;0.5\n",
        "score\tlabel\n0.25\t0.0\n5e-1\t1.0\n",
        "Scores, by label\n\nlabel,score,\n\n0,0.25,\n,,\n1,0.5\n\n",
        ' label , score \n false , "0.25"\n true , 0.5\n',
        ",label,score\r7,0,0.25\r8,1,0.5\r",
    ],
)
def test_csv_as_people_save_it(tmp_path, content):
    assert read_scores(tmp_path, content) == ([0, 1], [0.25, 0.5])


def test_json_lines_json_and_parquet(tmp_path):
    records = [{"Label": 0, "score": 0.25}, {"Label": 1, "score": 0.5}]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "made.parquet")
    files = {
        "a.jsonl": "\n\n".join(map(json.dumps, records)),
        "b.JSON": json.dumps(records, indent=2),
        "c.parquet": (tmp_path / "made.parquet").read_bytes(),
    }
    assert [read_scores(tmp_path, content, name) for name, content in files.items()] == [([0, 1], [0.25, 0.5])] * 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "label,score\n", "has no rows"),
        ("a.csv", "y,p\n0,1\n", "has no label column. It has: y, p"),
        ("a.csv", "label,score\n0,0.1\n\n2,0.3\n", "line 4: label is '2'"),
        ("a.csv", "label,score\n0,nan\n", "line 2: score is 'nan', but must be a finite number"),
        ("a.csv", "score,label\n0\n", "line 2: label is missing"),
        ("a.csv", "label,score\n0,5%\n1,0.5\n", "line 3: score is '0.5', but must be a percentage"),
        ("a.csv", "label,score\n0,0,25\n", "line 2: 3 cells under 2 headings"),
        ("a.csv", 'label,score\n0,"1,234"\n', "line 2: score is '1,234'"),
        ("a.csv", 'label,score\n0,"0.2\n1,0.3\n', "line 2: not valid CSV"),
        ("a.csv", "label,score,Score\n0,1,2\n", "two columns named score"),
        ("a.csv", "label,score\n0,0.1\n".encode("utf-16"), "not UTF-8"),
        ("a.jsonl", '{"label": 0, "score": 1}\n{"label": 0,\n', "line 2: not valid JSON"),
        ("a.jsonl", '{"label": 0}\n', "has no score column"),
        pytest.param("a.json", "[" * 100_000, "nested too deeply", id="nesting"),
        ("a.parquet", "label,score", "not a readable Parquet file"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_scores(tmp_path, content, name)


@given(st.lists(st.text(st.characters(codec="utf-8")), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_text_survives_csv(texts, delimiter):
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "texts.csv")).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=delimiter).writerows([("text", "label"), *((text, 1) for text in texts)])
        assert read_table(path, ["text", "label"]).texts() == texts
