"""A home on a real read-only mount, and on a real disk that is full."""

import re
import shutil
import sqlite3
import subprocess
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import httpx2
import psutil
import pytest

from tests.support.services import free_port, wait_until_healthy
from tests.support.site import Site

pytestmark = pytest.mark.slow

STORED = max((Path(__file__).parents[1] / "released").glob("*.tar.xz"))
FILL = 'cp -a "$0/." "$DETECTBOARD_HOME" && ! cat /dev/zero >"$DETECTBOARD_HOME/filler" 2>/dev/null && exec "$@"'
CAUSES = {"read-only": "Read-only file system", "full": "No space left on device"}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A home with entries, whose rank ranges have yet to be worked out."""
    with tarfile.open(STORED) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("stored"), filter="data")
    Site(folder).run("setup", "--empty")
    with closing(sqlite3.connect(folder / "home/database/detectboard.sqlite3")) as database, database:
        database.execute("DELETE FROM results_rankranges")
        database.execute("UPDATE accounts_token SET used_at = NULL")
    for name in ("cache", "broker", "work"):
        shutil.rmtree(folder / "home" / name, ignore_errors=True)
    return folder


@pytest.mark.parametrize("state", CAUSES)
def test_pages_and_backups_work_and_what_must_write_names_the_cause(stored, tmp_path, sandbox, state):
    site, address = Site(tmp_path), f"127.0.0.1:{free_port()}"
    (home := tmp_path / "home").mkdir()
    under = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", stored / "home", home]
    if state == "full":
        under[4:] = ["--size", str(3 * 10**7), "--tmpfs", home, "sh", "-c", FILL, stored / "home"]

    def complaint(*arguments):
        command = [*under, site.command, *arguments]
        return subprocess.run(command, env=site.environment, capture_output=True, text=True, timeout=60).stderr

    def sign_in():
        browser.get("/accounts/login/")
        form = {"login": "nobody", "password": "wrong", "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        return browser.post("/accounts/login/", data=form).status_code

    browser = httpx2.Client(base_url=f"http://{address}", timeout=60)
    with site.running("web", "--bind", address, "--processes", "1", under=under) as web:
        assert complaint("serve", "--port", "0") == f"Error: {home} cannot be written: {CAUSES[state]}.\n"
        assert complaint("backup", home / "x.zip") == f"Error: {home}/x.zip cannot be written: {CAUSES[state]}.\n"
        assert complaint("backup", tmp_path / "backup.zip") == ""
        assert b"Word length" in zipfile.ZipFile(tmp_path / "backup.zip").read("records.jsonl")

        wait_until_healthy(browser)
        token = re.search(r"dtb_[\w-]+", (stored / "expected.json").read_text())[0]
        board = browser.get("/api/v1/leaderboard", headers={"Authorization": f"Bearer {token}"}).raise_for_status()
        first, second, *_ = board.json()["entries"]
        assert first["rank_range"]
        pages = ["/", "/?versions=all", "/?format=csv", "/try/", "/accounts/signup/", "/releases/first/public.zip"]
        pages += [f"/releases/first/{page}" for page in ("", "board/", "generalisation/")]
        pages += [f"/entries/{first['id']}/{page}" for page in ("", "badge.svg")]
        pages += [f"/compare/?entry={first['id']}&entry={second['id']}", f"/api/v1/entries/{first['id']}"]
        assert {page: browser.get(page).status_code for page in pages} == dict.fromkeys(pages, 200)
        assert sign_in() == 503
        log = (tmp_path / "web.log").read_text()
        assert CAUSES[state] in log
        assert "Traceback" not in log
        if state == "full":
            inside = psutil.Process(web.pid).children()[0].pid
            Path(f"/proc/{inside}/root{home}/filler").unlink()
            assert sign_in() == 200
