import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from evaluator import fixtures
from tests.support import browsing
from tests.support.code import WORD_LENGTH, write_module
from tests.support.services import wait_for


@pytest.mark.parametrize("site", ["embedded", pytest.param("postgresql-redis", marks=pytest.mark.slow)], indirect=True)
def test_a_newcomer_submits_a_model_and_code_and_sees_both_ranked(site, page, hub, trained_model):
    hub.push("lab/tiny-detector", trained_model)
    browsing.sign_up(page, site)

    page.get_by_role("link", name="Submit a detector").click()
    page.get_by_role("textbox", name="Hub model").fill("https://huggingface.co/lab/tiny-detector")
    page.get_by_role("button", name="Submit").click()
    browsing.see_ranked(page)

    browsing.upload(page, fixtures.FOLDER / "examples/word_length.py", "word_length:score", "Word length")
    browsing.see_ranked(page)

    page.get_by_role("link", name="See the board").click()
    board = site.board()
    assert board["lab/tiny-detector"]["metrics"]["auroc"]["low"] > board["Random"]["metrics"]["auroc"]["high"]
    for name in ("lab/tiny-detector", "Word length"):
        expect(page.get_by_role("row").filter(has_text=name)).to_contain_text(
            f"{board[name]['metrics']['auroc']['value']:.4f}"
        )
    page.get_by_role("link", name="Paraphrase").click()
    page.get_by_role("link", name="EER").click()
    assert page.url.endswith("?suite=paraphrase&sort=eer")
    page.get_by_role("link", name="lab/tiny-detector").click()
    page.get_by_role("heading", name="Provenance").click()
    expect(page.get_by_text("Texts truncated")).to_be_visible()


@pytest.mark.slow
@pytest.mark.parametrize("site", ["settled"], indirect=True)
def test_a_run_shows_its_progress_and_survives_its_worker_being_killed(site, page, tmp_path):
    """The storm kills workers on PostgreSQL and Redis."""
    slow = write_module(tmp_path, f"import time\ndef score(texts): return time.sleep(0.5) or {WORD_LENGTH}")
    browsing.sign_up(page, site)
    browsing.upload(page, slow, "detector:score", "Slow")
    expect(page.get_by_text("seconds left")).to_be_visible(timeout=60_000)

    (worker,) = [process for process in site.processes() if process.cmdline()[-3:-1] == ["worker", "--gpu"]]
    wait_for(lambda: is_paused_in_a_job(worker, site))
    detectors = worker.children(recursive=True)
    worker.kill()
    browsing.see_ranked(page)
    assert detectors
    wait_for(lambda: not any(process.is_running() and process.status() != "zombie" for process in detectors), 10)
    assert "The worker stopped responding" in site.output

    browsing.upload(
        page, write_module(tmp_path, f"def score(texts): return {WORD_LENGTH}"), "detector:score", "Undisturbed"
    )
    browsing.see_ranked(page)
    assert site.board()["Slow"]["metrics"] == site.board()["Undisturbed"]["metrics"]


def is_paused_in_a_job(worker, site):
    """Pause a worker, and leave it so if it holds a lease. Killing it between two jobs would cut nothing short."""
    worker.suspend()
    wait_for(lambda: worker.status() == "stopped")
    with closing(sqlite3.connect(site.folder / "home/database/detectboard.sqlite3")) as database:
        is_leased = database.execute("SELECT 1 FROM jobs_job WHERE token IS NOT NULL AND NOT done").fetchone()
    if not is_leased:
        worker.resume()
    return is_leased
