"""A reader chooses a detector, and a researcher works from the command line."""

import json
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support import browsing
from tests.support.code import WORD_LENGTH, write_module
from tests.support.services import wait_for

pytestmark = [pytest.mark.parametrize("site", ["settled"], indirect=True), pytest.mark.slow]
TFIDF = "TF-IDF + logistic regression"


def test_a_reader_filters_compares_and_tries_a_text(site, page):
    wait_for(lambda: len(site.board()) == 2)
    page.goto(site.url)
    page.get_by_role("link", name="Humanized").click()
    page.get_by_text("Search and filter").click()
    page.get_by_label("Slice").select_option(index=1)
    page.get_by_label("Name or owner").fill("tf-idf")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_text("1 of 2 shown")).to_be_visible()
    browsing.check_access(page)
    for view in ("Plots", "False accusations"):
        page.get_by_role("link", name=view).click()
        browsing.check_access(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert "flagged_per_1000" in download.value.path().read_text()

    page.goto(site.url)
    for name in (TFIDF, "Random"):
        page.get_by_label(f"Compare {name}").check()
    page.get_by_role("button", name="Compare the ticked").click()
    expect(page.get_by_text(f"Random is worse than {TFIDF}")).to_be_visible()
    browsing.check_access(page)
    page.get_by_role("link", name=TFIDF).click()
    expect(page.get_by_text("of every 1,000").first).to_be_visible()
    browsing.check_access(page)
    wait_for(lambda: "From one suite" in site.get("/releases/starter/generalisation/"))
    page.goto(f"{site.url}/releases/starter/generalisation/")
    browsing.check_access(page)

    page.get_by_role("link", name="Try a text").click()
    page.get_by_label("Text", exact=True).fill("The government shall serve the quizzical people.")
    page.get_by_role("button", name="Score it").click()
    expect(page.get_by_role("heading", name="No verdict")).to_be_visible(timeout=60_000)
    expect(page.locator(".evidence mark").first).to_be_visible()
    browsing.check_access(page)
    files = [file for file in site.folder.rglob("*") if file.is_file()]
    assert not [file for file in files if file.exists() and b"quizzical" in file.read_bytes()]
    assert not list(site.folder.glob("home/broker/messages/*.trials.*"))


def test_a_researcher_submits_privately_from_the_command_line_then_publishes(site, page, tmp_path):
    browsing.sign_up(page, site)
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("What it is for").fill("laptop")
    page.get_by_role("button", name="Make a token").click()
    site.environment |= {"DETECTBOARD_SERVER": site.url, "DETECTBOARD_TOKEN": page.locator("#secret").inner_text()}
    page.get_by_label("A new team's name").fill("The Lab")
    page.get_by_role("button", name="Start a team").click()
    browsing.check_access(page)

    module = write_module(tmp_path, f"def score(texts): return {WORD_LENGTH}")
    assert "would rank" in site.run(
        "submit", f"{module}:score", "--name", "Mine", "--team", "The Lab", "--private", "--wait"
    )
    assert "Mine" in site.run("status")
    assert "Mine" not in site.run("board")
    wait_for(lambda: "Subject: Mine: Ranked" in site.output)
    broken = [site.command, "submit", f"{write_module(tmp_path, 'import nothing_here')}:score", "--wait"]
    failed = subprocess.run(broken, env=site.environment, capture_output=True, text=True)
    assert (failed.returncode, "No module named 'nothing_here'" in failed.stdout) == (1, True)

    page.get_by_role("link", name="My submissions").click()
    browsing.check_access(page)
    page.get_by_role("link", name="Mine").click()
    page.get_by_role("button", name="Publish it").click()
    browsing.check_access(page)
    assert [entry["team"] for entry in json.loads(site.run("board", "--search", "mine", "--json"))["entries"]] == [
        "The Lab"
    ]
    assert "Mine" in site.run("board", "--format", "latex")
    page.get_by_text("Withdraw it").click()
    page.get_by_role("button", name="Withdraw for good").click()
    assert "Mine" not in site.board()
    page.get_by_role("link", name="Submit a detector").click()
    browsing.check_access(page)
