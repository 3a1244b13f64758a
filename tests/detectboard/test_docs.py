"""The examples in the user guides are run, and must print what they show."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
LENIENT = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """An empty working folder, from which the documented paths lead to the right places."""
    for name in ("docs", "fixtures"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


@pytest.mark.parametrize("page", ["README.md", "docs/cli.md", "docs/comparing.md", "docs/data.md", "docs/metrics.md"])
def test_commands_print_what_the_page_shows(page, checkout):
    blocks = "".join(re.findall(r"```console\n(.*?)```", (ROOT / page).read_text(), re.S))
    examples = re.findall(r"^\$ (?!source )(.*)\n((?:(?!\$ ).*\n)*)", blocks, re.M)
    assert examples
    for command, shown in examples:
        done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert doctest.OutputChecker().check_output(shown, done.stdout, LENIENT), f"{command}\n{done.stdout}"
        assert (done.returncode != 0) == shown.startswith("Error")


def test_the_python_guide_prints_what_it_shows(checkout):
    subprocess.run([sys.executable, "docs/examples/write_texts.py"], check=True)
    result = doctest.testfile(
        str(ROOT / "docs/python.md"), module_relative=False, optionflags=LENIENT, encoding="utf-8"
    )
    assert result.failed == 0 < result.attempted


def test_the_notebook_runs_and_shows_tables_and_plots(checkout):
    shutil.copy(ROOT / "docs/examples/write_texts.py", checkout)
    notebook = NotebookClient(nbformat.read(ROOT / "docs/examples/compare.ipynb", 4), timeout=300).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("TF-IDF has the best AUROC" in each.get("text/html", "") for each in shown)
    assert sum("image/svg+xml" in each for each in shown) == 2
