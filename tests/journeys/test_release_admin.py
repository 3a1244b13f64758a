import pytest
from playwright.sync_api import expect

from tests.support import browsing
from tests.support.releases import hc3_records, write_lines
from tests.support.services import wait_for

pytestmark = pytest.mark.slow

RECIPE = """
name = "answers"
title = "Answers"
[sources.answers]
layout = "hc3"
[[suites]]
name = "answers"
sources = ["answers"]
"""


def test_an_admin_builds_trials_publishes_and_retires_a_release_without_a_shell(site, page, pairs, tmp_path):
    (recipe := tmp_path / "answers.toml").write_text(RECIPE)
    records = [{**record, "question": ""} for record in hc3_records(pairs)]
    wait_for(lambda: len(site.board()) == 2)
    browsing.sign_in_as_admin(page, site)

    page.goto(f"{site.url}/admin/releases/build/add/")
    page.get_by_label("Files").set_input_files([recipe, write_lines(tmp_path / "speeches.jsonl", records)])
    page.get_by_role("button", name="Build", exact=True).click()
    page.get_by_role("link", name="Review answers").click(timeout=90_000)
    expect(page.get_by_role("heading", name="Audit: passes")).to_be_visible()
    expect(page.get_by_role("img", name="Histogram of text lengths in answers")).to_be_visible()
    page.get_by_role("link", name="Public texts").click()
    expect(page.get_by_role("cell", name="Machine", exact=True)).to_have_count(5)
    page.go_back()

    page.get_by_role("button", name="Trial the baselines").click()
    expect(page.get_by_role("row").filter(has_text="TF-IDF")).to_contain_text("0.", timeout=90_000)
    assert "Demo data" in site.get("/")

    browsing.press_and_confirm(page, "Publish")
    expect(page.get_by_role("columnheader", name="On starter")).to_be_visible()
    assert "Demo data" not in site.get("/")
    assert site.board()["Random"]["previous_rank"] == 2

    browsing.press_and_confirm(page, "Retire")
    expect(page.get_by_text("answers is retired")).to_be_visible()
    assert "No release is current" in site.get("/")
    assert "TF-IDF" in site.get("/releases/answers/board/")
