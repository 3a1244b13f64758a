import json
import subprocess
import zipfile

import pytest

from tests.support import browsing, services
from tests.support.code import WORD_LENGTH, write_module
from tests.support.services import wait_for
from tests.support.site import Site

pytestmark = pytest.mark.slow


def contents(backup):
    """Every record and file. JSON's keys have no order in PostgreSQL."""
    with zipfile.ZipFile(backup) as archive:
        found = {name: archive.read(name) for name in archive.namelist()}
    return found | {
        "records.jsonl": sorted(
            json.dumps(json.loads(line), sort_keys=True) for line in found["records.jsonl"].splitlines()
        )
    }


def test_a_running_sqlite_deployment_moves_whole_to_postgresql_and_s3_and_back(tmp_path, hub, page, sandbox):
    folders = [tmp_path / name for name in ("first", "second", "third")]
    first, second, third = (Site(folder.mkdir() or folder, **hub.environment) for folder in folders)
    for site in (first, second, third):
        del site.environment["DETECTBOARD_SPLIT_KEY"]
    with first.serving():
        browsing.sign_up(page, first)
        browsing.upload(
            page, write_module(tmp_path, f"def score(texts): return {WORD_LENGTH}"), "detector:score", "Mine"
        )
        browsing.see_ranked(page)
        wait_for(lambda: len(first.board()) == 3)
        board, password = first.board(), first.password
        first.run("backup", backup := tmp_path / "first.zip")
    assert backup.stat().st_mode & 0o077 == 0
    refused = subprocess.run([first.command, "restore", backup], env=first.environment, capture_output=True, text=True)
    assert "is not empty" in refused.stderr

    with services.Postgresql() as database, services.S3() as storage:
        second.environment |= storage.environment | {"DATABASE_URL": database.url}
        assert "Restored 2 users, 1 release, 5 runs" in second.run("restore", backup)
        second.run("backup", tmp_path / "second.zip")
        with second.serving():
            assert second.board() == board
            page.context.clear_cookies()
            browsing.sign_in_as_admin(page, second, password)
            page.goto(second.url)
            browsing.upload(
                page, write_module(tmp_path, f"def score(texts): return {WORD_LENGTH} # new"), "detector:score", "New"
            )
            browsing.see_ranked(page)
            assert second.board()["New"]["metrics"] == board["Mine"]["metrics"]
            page.goto(f"{second.url}/admin/jobs/worker/")
            assert page.get_by_role("cell", name="Works").count() == 2
    third.run("restore", tmp_path / "second.zip")
    third.run("backup", tmp_path / "third.zip")
    assert contents(backup) == contents(tmp_path / "second.zip") == contents(tmp_path / "third.zip")
