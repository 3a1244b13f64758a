"""What the command line says of a name that is neither here nor on the Hub."""

import pytest


@pytest.fixture
def error_of(detectboard, hub, data_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "detector.py").write_text("def score(texts): ...")
    return lambda *arguments: detectboard("evaluate", *arguments, "--data", data_file).error


@pytest.mark.parametrize("before", [[], ["builtin:perplexity", "--model"], ["detector.py:score", "--model"]])
@pytest.mark.parametrize("name", ["mine", "models/mine", "out/models/mine", "models/mine/"])
def test_a_missing_folder_is_named_as_such(error_of, before, name):
    assert f"There is no folder called {name} here." in error_of(*before, name)


@pytest.mark.parametrize("before", [[], ["builtin:perplexity", "--model"]])
def test_a_missing_zip_is_not_looked_for_on_the_hub(error_of, before):
    assert "out/mine.zip does not exist" in error_of(*before, "out/mine.zip")


@pytest.mark.parametrize("status", [401, 403, 503])
def test_whatever_the_hub_answers_both_causes_are_given(error_of, hub, status):
    hub.trouble = status
    assert error_of("models/mine").partition("There is no folder called models/mine here.")[2].count("models/mine") == 1


def test_a_repository_that_exists_is_not_taken_for_a_folder(error_of, hub):
    hub.push("lab/model", {"README.md": ""})
    assert "folder" not in error_of("lab/model")


def test_a_folder_is_no_model_for_an_entry_point(error_of, tmp_path):
    (tmp_path / "mine").mkdir()
    assert "cannot use the folder mine" in error_of("detector.py:score", "--model", "mine")
