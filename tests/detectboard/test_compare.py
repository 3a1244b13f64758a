import csv
import io
import re
from xml.etree import ElementTree

import pytest

from evaluator import fixtures
from tests.support.code import WORD_LENGTH, write_module
from tests.support.files import filler, write
from tests.support.vendor import KEY, Vendor

GOLD = [{"id": f"t{number}", "label": number % 2, "domain": f"d{number % 3}"} for number in range(60)]
SCORES = [{"id": row["id"], "score": 0.4 * row["label"] + number / 100} for number, row in enumerate(GOLD)]


@pytest.fixture
def gold(tmp_path):
    texts = [row | {"text": filler(number, row["label"])} for number, row in enumerate(GOLD)]
    return write(tmp_path / "gold.csv", texts)


def figures(result):
    return {key: result[key] for key in ("metrics", "tpr_at_fpr", "flagged", "slices")}


def test_scores_give_one_result_however_they_are_written(detectboard, gold, tmp_path):
    texts = [filler(number, number % 2) for number in range(60)]
    percentages = [{"Paper ID": row["id"], "AI writing": f"{round(100 * row['score'])}%"} for row in SCORES]
    rounded = [row | {"score": round(row["score"], 2)} for row in SCORES]
    write(tmp_path / "part1.csv", rounded[30:]), write(tmp_path / "part2.csv", rounded[:30])
    items = [
        write(tmp_path / "raid.json", rounded[::-1]),
        write(tmp_path / "by_id.json", {row["id"]: row["score"] for row in rounded}),
        write(tmp_path / "in_order.json", [row["score"] for row in rounded]),
        write(
            tmp_path / "by_text.csv",
            [{"text": t, "score": r["score"]} for t, r in zip(texts, rounded, strict=True)][::-1],
        ),
        f"{write(tmp_path / 'export.csv', percentages[::-1])}#AI writing",
        write(tmp_path / "hundreds.csv", [row | {"score": round(100 * row["score"])} for row in SCORES]),
        f"parts={tmp_path}/part1.csv",
        f"parts={tmp_path}/part2.csv",
    ]
    result = detectboard.json("compare", *items, "--data", gold, "--scale", "hundreds=percent", "--threshold", "50%")
    first, *others = result["detectors"]
    assert [figures(each) for each in others] == [figures(first)] * 6
    assert (first["flagged"]["human"]["count"], first["flagged"]["machine"]["count"]) == (5, 25)
    assert ["in the same order" in result["warnings"][0], "paper id" in result["warnings"][1]] == [True, True]
    labelled = write(tmp_path / "labelled.csv", [a | b for a, b in zip(GOLD, rounded, strict=True)])
    assert figures(detectboard.json("metrics", labelled, "--threshold", "0.5")) == figures(first)


def test_missing_repeated_and_unknown_ids_are_counted_and_named(detectboard, gold, tmp_path):
    faulty = [*SCORES[2:], {"id": "t2", "score": 0.9}, SCORES[3], {"id": "stray", "score": 0.1}]
    files = write(tmp_path / "faulty.json", faulty), write(tmp_path / "whole.json", SCORES)
    assert detectboard.json("compare", *files, "--data", gold)["texts"] == 57
    for words in ("2 repeated ids (t3, t2)", "1 id (stray)", "3 texts (t0, t1, t2)", "57 of 60 texts"):
        assert words in detectboard.err.replace("(t2, t3)", "(t3, t2)")


def test_scores_of_texts_without_ids_follow_their_texts(detectboard, tmp_path):
    rows = [{"text": filler(number, number < 30), "label": int(number < 30)} for number in range(60)]
    detector = f"{write_module(tmp_path, f'def score(texts): return {WORD_LENGTH}')}:score"
    detectboard("score", detector, "--data", write(tmp_path / "data.csv", rows), "--out", tmp_path / "scores.csv")
    command = ["metrics", tmp_path / "scores.csv", "--data", tmp_path / "data.csv"]
    write(tmp_path / "data.csv", rows[::-1])
    assert detectboard.json(*command)["metrics"]["auroc"]["value"] == 1
    write(tmp_path / "data.csv", [row | {"text": f"Another {row['text']}"} for row in rows])
    assert "has no score for any text" in detectboard(*command).error


def test_a_column_that_names_the_texts_is_never_passed_over_for_position(detectboard, tmp_path):
    roster = write(tmp_path / "roster.csv", [{"File name": row["id"], "label": row["label"]} for row in GOLD])
    export = [{"File name": row["id"], "score": row["score"]} for row in SCORES][::-1]
    command = ["metrics", write(tmp_path / "export.csv", export), "--data", roster]
    assert detectboard.json(*command)["metrics"]["auroc"]["value"] > 0.9
    write(tmp_path / "export.csv", [row | {"File name": f"other {row['File name']}"} for row in export])
    assert "No id of export is in the data" in detectboard(*command).error


def test_files_with_their_own_labels_are_ranked_by_compare_and_pooled_by_metrics(detectboard, tmp_path):
    lists = {"good": {"h": [0.1, 0.2], "m": [0.8, 0.9]}, "poor": {"h": [0.1, 0.9], "m": [0.2, 0.8]}}
    arguments = [*(write(tmp_path / f"{name}.json", each) for name, each in lists.items()), "--field", "human=h"]
    arguments += ["--field", "machine=m"]
    result = detectboard.json("compare", *arguments)
    assert [each["metrics"]["auroc"]["value"] for each in result["detectors"]] == [1, 0.5]
    assert "are pooled as one detector's" in detectboard("metrics", *arguments).err


def test_lower_is_machine_is_warned_of_and_never_flipped(detectboard, gold, tmp_path):
    falling = write(tmp_path / "falling.json", [row | {"score": 1 - row["score"]} for row in SCORES])
    items = [falling, write(tmp_path / "rising.json", SCORES), "--data", gold]
    assert detectboard.json("compare", *items)["detectors"][1]["metrics"]["auroc"]["value"] < 0.1
    assert "--lower-is-machine-for" in detectboard.err
    result = detectboard.json("compare", *items, "--lower-is-machine-for", "falling", "--threshold", "falling=0.305")
    assert [each["rank"] for each in result["detectors"]] == [1, 1]
    assert result["detectors"][0]["flagged"]["machine"]["count"] == 15


def test_detectors_and_files_mix_and_evaluate_gives_the_same(detectboard, gold, tmp_path):
    detector = f"{write_module(tmp_path, f'def score(texts): return {WORD_LENGTH}')}:score"
    result = detectboard.json("compare", write(tmp_path / "file.csv", SCORES), f"mine={detector}", "--data", gold)
    assert [each["name"] for each in result["detectors"]] == ["mine", "file"]
    assert figures(detectboard.json("evaluate", detector, "--data", gold)) == figures(result["detectors"][0])
    assert re.search(r"Metrics by domain.*\nd2 +1\.0000", detectboard("evaluate", detector, "--data", gold).out, re.S)


def test_human_texts_alone_give_false_accusations(detectboard, tmp_path):
    for number in range(10):
        write(tmp_path / f"essays/{2018 + number % 2}/{number}.txt", filler(number, number in (1, 3)))
    command = ["evaluate", f"{fixtures.EXAMPLES['word_length.py']}:score", "--data", tmp_path / "essays"]
    result = detectboard.json(*command, "--label", "human")
    assert result["flagged"]["human"] == pytest.approx({"count": 2, "of": 10, "low": 0.0252, "high": 0.5561}, abs=1e-4)
    assert sorted(result["flagged_human_ids"]) == ["2019/1.txt", "2019/3.txt"]
    assert result["slices"]["folder1/2018"]["flagged"]["human"]["count"] == 0
    assert "289 more human texts" in detectboard(*command, "--label", "human").out
    assert "undefined" not in detectboard.out


def test_users_text_stays_text_in_every_export(detectboard, tmp_path):
    hostile = "=1+<b>$x$ & 100%_|"
    data = write(
        tmp_path / "gold.csv", [row | {"domain": hostile + row["domain"], "kind": row["id"][-1] > "4"} for row in GOLD]
    )
    items = [write(tmp_path / "a.json", SCORES), write(tmp_path / "b.json", [row | {"score": 0.5} for row in SCORES])]
    command = ["compare", *items, "--data", data, "--by", "domain", "--by", "domain,kind"]
    rows = list(csv.DictReader(io.StringIO(detectboard(*command, "--format", "csv").out)))
    assert (rows[0]["slice"], rows[0]["rank"], rows[1]["domain"]) == ("all", "1", f"'{hostile}d0")
    assert r"=1+\<b\>\$x\$ \& 100%\_\|d0 | **0.9" in detectboard(*command, "--format", "markdown").out
    outputs = ["--report", tmp_path / "out.html", "--figures", tmp_path / "figures"]
    latex = detectboard(*command, "--format", "latex", *outputs).out
    assert r"{=1+\textless{}b\textgreater{}\$x\$ \& 100\%\_\textbar{}d0} & \bfseries 0.9" in latex
    assert all(rule in latex for rule in (r"\toprule", r"\midrule", r"\bottomrule", "S[table-format=1.3]"))
    page = (tmp_path / "out.html").read_text()
    assert re.search(r"<main>\s*<h1>a has the best AUROC, 0.9\d\d, and is clearly ahead of b.</h1>", page)
    assert "<b>" not in page and set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    assert f"{hostile}d0" in ElementTree.parse(tmp_path / "figures/auroc-by-domain.svg").getroot().itertext()
    assert (tmp_path / "figures/auroc-by-domain-kind-a.pdf").read_bytes().startswith(b"%PDF")


def test_only_texts_that_can_be_compared_are_sent_and_that_is_said_first(detectboard, gold, tmp_path, monkeypatch):
    monkeypatch.setenv("GPTZERO_API_KEY", KEY)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with Vendor() as vendor:
        command = ["compare", vendor.describe("gptzero", tmp_path), write(tmp_path / "some.json", SCORES[:20])]
        with monkeypatch.context() as terminal:
            terminal.setattr("sys.stdin", io.StringIO("n\n"))
            terminal.setattr("sys.stdin.isatty", lambda: True)
            assert detectboard(*command, "--data", gold).error
        assert ("20 texts will be sent to 127.0.0.1" in detectboard.err, vendor.received) == (True, [])
        assert detectboard.json(*command, "--data", gold)["texts"] == len(vendor.received) == 20


def test_a_detector_gets_no_verdict_outside_its_languages(detectboard, tmp_path, monkeypatch):
    monkeypatch.setenv("GPTZERO_API_KEY", KEY)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    texts = [f"Der Ausschuss hat den Haushalt zum {number}. Mal noch einmal geändert." for number in range(5)]
    with Vendor() as vendor:
        detector = vendor.describe("gptzero", tmp_path, languages=["en"])
        detectboard("evaluate", detector, "--data", write(tmp_path / "de.json", texts), "--label", "human")
    assert "100% of these texts are in German, so it gets no verdict" in detectboard.out
    assert "falsely accuse" not in detectboard.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.json", "--threshold", "20"], "is a probability of machine text"),
        (["a.json", "--threshold", "b=0.2"], "No item is called 'b'"),
        (["a.json", "--by", "year"], "no column 'year'"),
        (["a.json", "--field", "essay=text"], "is not a role"),
        (["a.json", "--max-fpr", "5"], "must be between 0 and 1"),
        (["a.json", "--scale", "percent", "--scale", "raw"], "given twice"),
        (["a.json", "--report", "gold.csv"], "must end in .html"),
        (["a.json", "--report", "absent/a.html"], "there is no folder absent"),
        (["a.json", "a.json"], "Two items are called"),
        (["points.json", "--threshold", "20%"], "say so with --scale percent"),
        (["other.json"], "No id of other is in the data"),
        (["short.json"], "2 scores and no id column"),
        (["absent.csv"], "does not exist"),
        (["builtin:tfidf"], "has to be trained first"),
    ],
)
def test_a_slip_is_named(detectboard, gold, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    for name, content in {
        "a": SCORES,
        "other": [{"id": 1, "score": 0.5}],
        "short": [0.1, 0.2],
        "points": list(range(60)),
    }.items():
        write(tmp_path / f"{name}.json", content)
    assert message in detectboard("compare", *arguments, "--data", "gold.csv").error


def test_train_refuses_reversed_labels_and_remembers_its_texts(detectboard, tmp_path):
    rows = [{"text": filler(n, n % 2), "label": 1 - n % 2, "src": ["human", "gpt"][n % 2]} for n in range(60)]
    command = ["train", "tfidf", "--data", write(tmp_path / "train.csv", rows[:40]), "--out", tmp_path / "mine"]
    assert "may be reversed" in detectboard(*command).error
    assert detectboard(*command, "--human", "1").error is None
    test = write(tmp_path / "test.csv", [row | {"text": row["text"].upper()} for row in rows[37:]])
    result = detectboard.json("evaluate", tmp_path / "mine", "--data", test, "--human", "1")
    assert result["metrics"]["auroc"]["value"] == 1
    assert "3 texts (row-1, row-2, row-3) of these 23 in its training data" in detectboard.err
    assert "training data" in detectboard("score", tmp_path / "mine", "--data", test, "--out", tmp_path / "s.csv").err


def test_the_version_is_printed(detectboard):
    assert re.fullmatch(r"detectboard \d+\.\d+\.\d+\n", detectboard("--version").out)
