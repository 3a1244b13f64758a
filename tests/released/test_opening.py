"""What each released version stored opens whole: its home, its backup, a release and a trained detector."""

import json
import sqlite3
import subprocess
import tarfile
import zipfile
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path

import httpx2
import pytest

from evaluator.building.context import BuildContext
from evaluator.building.generation.journal import Journal
from evaluator.building.growth.growing import grow_release
from evaluator.building.growth.one_step import Addition, additions_for
from evaluator.release.folder import Release
from tests.support import services
from tests.support.filler import answers
from tests.support.releases import rows_of, write_lines
from tests.support.services import wait_for
from tests.support.site import Site

PERMISSIONS = "print(User.objects.get(username='moderator').get_all_permissions(), LogEntry.objects.get().content_type)"


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path / "stored", filter="data")
    return tmp_path / "stored"


def site_in(folder, **environment):
    folder.mkdir(exist_ok=True)
    site = Site(folder, **environment)
    del site.environment["DETECTBOARD_SPLIT_KEY"]
    return site


@pytest.mark.parametrize("source", ["home", "backup on PostgreSQL"])
@pytest.mark.slow
def test_a_deployment_keeps_its_boards_and_accounts_and_finishes_its_runs(stored, tmp_path, hub, sandbox, source):
    expected = json.loads((stored / "expected.json").read_text())
    with ExitStack() as stack:
        site = site_in(stored if source == "home" else tmp_path / "new", **hub.environment)
        if source != "home":
            site.environment["DATABASE_URL"] = stack.enter_context(services.Postgresql()).url
            assert "Restored 2 users, 2 releases, 7 runs" in site.run("restore", stored / "backup.zip")
        stack.enter_context(site.serving())
        api = httpx2.Client(base_url=site.url, headers={"Authorization": f"Bearer {expected['token']}"}, timeout=60)
        wait_for(lambda: "Half done" in site.board())

        for name, before in expected["boards"].items():
            now = {entry["id"]: entry for entry in api.get(f"/api/v1/leaderboard?release={name}").json()["entries"]}
            moving = ("rank", "rank_range") if name == "second" else ()  # it has gained entries
            for entry in before:
                assert [key for key in entry if key not in moving and now[entry["id"]][key] != entry[key]] == []
                assert entry["name"] in site.get(f"/entries/{entry['id']}/")
        for entry, slices in expected["slices"].items():
            now = api.get(f"/api/v1/entries/{entry}").json()["slices"]
            assert [{key: part[key] for key in slices[0]} for part in now] == slices
        assert site.board()["Half done"]["metrics"] == site.board()["Word length"]["metrics"]
        assert "Private" not in site.board()
        assert api.get("/releases/first/public.zip").content.startswith(b"PK")
        assert "{'submissions.change_submission'} Submissions" in site.run("manage", "shell", "-c", PERMISSIONS)
    assert (site.folder / "home/secrets/split_key").read_text() == (stored / "home/secrets/split_key").read_text()


def test_an_upgrade_keeps_every_table_and_column_and_every_key_of_the_stored_json(stored):
    def contents():
        with closing(sqlite3.connect(stored / "home/database/detectboard.sqlite3")) as database:
            tables = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
            records = "SELECT spec FROM submissions_submission UNION ALL SELECT manifest FROM releases_release"
            for column in ("provenance", "findings", "public_check"):
                records += f" UNION ALL SELECT {column} FROM submissions_run"
            return set(database.execute(tables)), [json.loads(text or "{}") for (text,) in database.execute(records)]

    columns, records = contents()
    (site := site_in(stored)).run("setup", "--empty")
    site.run("manage", "shell", "-c", "[row.save() for model in (Release, Run) for row in model.objects.all()]")
    columns_after, records_after = contents()
    assert columns <= columns_after
    assert [
        {key: after[key] for key in before} for before, after in zip(records, records_after, strict=True)
    ] == records


def test_a_trained_detector_gives_the_same_figures_on_the_release(stored, detectboard):
    expected = json.loads((stored / "expected.json").read_text())["evaluate"]
    found = detectboard.json("evaluate", stored / "trained", "--release", stored / "release")["metrics"]
    assert found == {metric: pytest.approx(figure) for metric, figure in expected.items()}


def test_the_release_grows_with_every_row_unchanged(stored, tmp_path):
    base = Release.open(stored / "release")
    added = write_lines(tmp_path / "new.jsonl", answers(130, domain="new") + answers(130, "new", domain="new"))
    additions = additions_for(base, Addition(file=added, suite=base.ranked_suites[0], public=True))
    key = (stored / "home/secrets/split_key").read_text().strip().encode()
    successor = grow_release(base, additions, tmp_path / "grown", BuildContext(key, tmp_path, tmp_path))
    rows = {row["id"]: row for row in rows_of(successor)}
    assert [rows.pop(row["id"]) for row in rows_of(base)] == rows_of(base)
    assert {row["language"] for row in rows_of(base)} == {""}
    assert {row["split"] for row in rows.values()} == {"train", "dev", "test"}


@pytest.mark.slow
def test_a_new_backup_has_its_version_and_the_generated_texts_and_spares_another_split_key(stored, tmp_path):
    old, new = site_in(stored), site_in(tmp_path / "new")
    old.run("setup", "--empty")
    old.run("backup", backup := tmp_path / "backup.zip")
    assert json.loads(zipfile.ZipFile(backup).read("backup.json"))["version"] == version("detectboard")

    (key := new.folder / "home/secrets/split_key").parent.mkdir(parents=True)
    key.write_text("another key")
    refused = subprocess.run([new.command, "restore", backup], env=new.environment, capture_output=True, text=True)
    assert ("holds another split key" in refused.stderr, key.read_text()) == (True, "another key")
    key.unlink()
    new.run("restore", backup)
    assert Journal(new.folder / "home/sources").read([b"key"]) == {b"key": "A generated text."}
