import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from evaluator import fixtures
from evaluator.building.recipe import read_recipe
from leaderboard.workflows.baselines import FIRST
from tests.support import browsing
from tests.support.releases import build, hc3_records, rewritten, write_lines
from tests.support.services import wait_for
from tests.support.site import Site

pytestmark = pytest.mark.slow

PROJECT = Path(__file__).parents[2]


def test_a_first_start_fills_the_board_and_a_second_keeps_it(tmp_path, page, real_hub):
    """With real weights, on the openings of some starter texts. The other journeys start from an empty home."""
    site, recipe = Site(tmp_path), read_recipe(fixtures.RECIPES["starter"])
    sources = {name: source.model_copy(update={"sample": 150}) for name, source in recipe.sources.items()}
    part = build(
        fixtures.RECIPES["starter"], tmp_path / "part", changes={"sources": sources, "suites": recipe.suites[:1]}
    )
    short = rewritten(part, tmp_path / "short", lambda row: row | {"text": " ".join(row["text"].split()[:30])})
    site.run("release", "publish", short.folder)
    with site.serving():
        password = site.password
        assert "Demo data" in site.get("/")
        wait_for(lambda: len(site.board()) == len(FIRST), 600)
        board = site.board()
        second = subprocess.run([site.command, "serve"], env=site.environment, capture_output=True, text=True)
        assert "already serving" in second.stderr
    assert board["Random"]["rank"] == len(FIRST)
    with site.serving():
        assert "password" not in site.output
        assert site.board() == board
        browsing.sign_in_as_admin(page, site, password)
    assert not any(password.encode() in file.read_bytes() for file in tmp_path.glob("home/**/*") if file.is_file())


def test_one_command_gets_an_hc3_board_from_the_hub(tmp_path, hub, pairs):
    name, _, pinned = read_recipe(fixtures.RECIPES["hc3"]).sources["hc3"].hub.partition("@")
    hub.push(name, write_lines(tmp_path / "data/finance.jsonl", hc3_records(pairs)).parent, commit=pinned)
    with Site(tmp_path, **hub.environment).serving("--release", "hc3") as site:
        wait_for(lambda: len(site.board()) == 2)
        assert "/releases/hc3/" in site.get("/")
        assert "starter" not in site.get("/releases/")


def test_a_built_wheel_serves_from_outside_the_checkout(tmp_path, hub, sandbox):
    """The new environment borrows this one's libraries, but not its editable Detectboard."""
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, PROJECT], check=True, capture_output=True
    )
    venv.create(environment := tmp_path / "environment", symlinks=True)
    python, (wheel,) = environment / "bin/python", tmp_path.glob("*.whl")
    top_level = {name.partition("/")[0] for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert top_level == {"detectboard", "detectors", "evaluator", "leaderboard"}
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-deps", wheel], check=True
    )
    (next(environment.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    with Site(tmp_path, environment / "bin/detectboard", **hub.environment).serving() as site:
        wait_for(lambda: len(site.board()) == 2)
        assert "--paper" in site.get("/static/site/base.css")
        assert "def score" in site.get("/submit/examples/word_length.py")
        assert "take no code" not in site.output
