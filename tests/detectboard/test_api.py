import subprocess
import sys

import numpy as np
import pandas
import polars
import pytest

import detectboard as api
from tests.support.code import write_module
from tests.support.files import filler, word_length, write

RECORDS = [{"id": n, "text": filler(n, n % 2), "label": n % 2, "domain": f"d{n % 3}"} for n in range(42)]
TEXTS = [record["text"] for record in RECORDS]


def python(code, cwd=None):
    return subprocess.run([sys.executable, "-c", code], cwd=cwd, capture_output=True, text=True)


@pytest.fixture
def entry_point(tmp_path):
    source = "def score(texts): return [min(1, len(text) / len(text.split()) / 10) for text in texts]"
    return f"{write_module(tmp_path, source)}:score"


def test_a_report_is_the_commands_json(detectboard, entry_point, tmp_path):
    data = write(tmp_path / "data.csv", RECORDS)
    expected = detectboard.json("evaluate", entry_point, "--data", data, "--by", "domain")
    assert api.evaluate(entry_point, data, by=["domain"]).to_dict() == expected
    names = {"name": "word_length", "detector": "word_length"}
    for source in (RECORDS, pandas.DataFrame(RECORDS), polars.DataFrame(RECORDS), api.read(data)):
        assert api.evaluate(word_length, source, by="domain").to_dict() == expected | names
    scores = write(tmp_path / "scores.json", [{"id": n, "score": n / 50} for n in range(42)])
    compared = detectboard.json("compare", entry_point, scores, "--data", data, "--threshold", "scores=0.3")
    assert api.compare([entry_point, scores], str(data), threshold={"scores": 0.3}).to_dict() == compared


def test_scores_may_be_numbers_frames_or_declared():
    scores = np.array(word_length(TEXTS))
    items = {
        "function": lambda texts: np.array(word_length(texts)),
        "array": scores,
        "series": pandas.Series(scores),
        "frame": pandas.DataFrame({"id": range(42), "score": scores})[::-1],
        "falling": api.ScoreFile(100 - 100 * scores, scale="percent", higher_is_machine=False),
    }
    frame = api.compare(items, RECORDS).to_frame().query("slice == 'all'")
    assert frame.detector.tolist() == list(items)
    assert frame.brier.tolist() == pytest.approx([np.mean((scores - np.arange(42) % 2) ** 2)] * 5)


def test_a_report_shows_converts_and_plots(tmp_path):
    report = api.evaluate(word_length, RECORDS, by=["length", "domain"])
    assert repr(report).startswith("word_length scores a machine text above a human one 100% of the time.")
    assert "<table>" in report._repr_html_() and "toprule" in report.to_latex()
    assert report.to_polars()["slice"].to_list() == [
        "all",
        "length/under 50 words",
        "domain/d0",
        "domain/d1",
        "domain/d2",
    ]
    assert "<svg" in report.plot()._repr_svg_()
    assert report.to_html(tmp_path / "a.html") == (tmp_path / "a.html").read_text()


def test_score_load_and_read_need_no_labels(entry_point, tmp_path):
    assert api.score(word_length, TEXTS) == api.score(entry_point, api.read(TEXTS)) == word_length(TEXTS)
    assert api.score(word_length, RECORDS, out=tmp_path / "out.csv") == word_length(TEXTS)
    assert (tmp_path / "out.csv").read_text().startswith("id,score\n0,")
    with api.load(entry_point) as detector:
        assert detector(TEXTS[:2]) + detector(TEXTS[2:4]) == word_length(TEXTS[:4])
    with pytest.raises(api.InputError, match="has no labels"):
        api.evaluate(word_length, api.read(TEXTS))


def test_a_trained_detector_is_ready_to_use(tmp_path):
    trained = api.train("tfidf", RECORDS, out=tmp_path / "mine")
    with pytest.warns(UserWarning, match="in its training data"):
        assert api.evaluate(trained, RECORDS).to_dict()["metrics"]["auroc"]["value"] == 1


def test_errors_speak_python():
    with pytest.raises(api.InputError, match=r"fields=\{'text': 'essay'\}"):
        api.evaluate(word_length, {"essay": TEXTS, "label": [0, 1] * 21})
    with pytest.raises(api.Failure, match="It returned 1 for 42 texts"):
        api.evaluate(lambda texts: [0.5], RECORDS)
    with pytest.raises(ZeroDivisionError):
        api.score(lambda texts: 1 / 0, TEXTS)


def test_nothing_heavy_is_imported():
    code = """
import sys, detectboard
assert not {"numpy", "evaluator"} & set(sys.modules)
detectboard.evaluate(lambda texts: [len(text) / 9 for text in texts], {"text": ["a", "bb"], "label": [0, 1]})
assert not {"django", "torch", "celery", "matplotlib"} & set(sys.modules)
"""
    assert python(code).returncode == 0


def test_a_users_own_detectors_folder_is_named_and_the_command_works_beside_it(tmp_path):
    write(tmp_path / "detectors/__init__.py", "")
    write(tmp_path / "detectors/mine.py", "def score(texts): return [len(text) / 999 for text in texts]")
    write(tmp_path / "run.py", "from detectors.mine import score")
    error = python("import detectboard; detectboard.evaluate", cwd=tmp_path).stderr
    assert f"{tmp_path / 'detectors'} shadows Detectboard's own `detectors` package" in error
    command = ["-m", "detectboard", "evaluate", "run.py:score", "--data", write(tmp_path / "data.csv", RECORDS)]
    assert subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True).returncode == 0
