"""A teacher pastes an essay on a phone, is refused, gets a result, and goes Back."""

import pytest
from playwright.sync_api import expect

from tests.support import browsing
from tests.support.languages import SENTENCES
from tests.support.services import wait_for

pytestmark = [pytest.mark.parametrize("site", ["settled"], indirect=True), pytest.mark.slow]
PARAGRAPH = " ".join(SENTENCES["en"])


def test_a_long_essay_is_never_cut_or_lost(site, page):
    wait_for(lambda: len(site.board()) == 2)
    page.set_viewport_size({"width": 390, "height": 720})
    page.goto(f"{site.url}/try/")
    expect(page.get_by_label("Random")).to_have_count(0)
    box, score = page.get_by_label("Text", exact=True), page.get_by_role("button", name="Score it")
    too_long, essay = ("\n".join([PARAGRAPH] * count) + " Quizzical." for count in (100, 80))
    box.focus()
    page.keyboard.insert_text(too_long)
    score.click()
    expect(page.get_by_text("the limit is 5,000")).to_be_in_viewport(ratio=1)
    expect(box).to_have_value(too_long)
    browsing.check_access(page)

    page.set_viewport_size({"width": 390, "height": 720})
    box.fill(essay)
    score.click()
    expect(page.get_by_role("heading", name="No verdict")).to_be_in_viewport(timeout=60_000)
    expect(page.locator(".passage mark").first).to_be_visible()
    expect(page.locator(".passage").last).to_contain_text("Quizzical.")
    browsing.check_access(page)

    page.locator("#verdict a").click()
    page.wait_for_url("**/entries/*/")
    page.go_back()
    expect(page.get_by_role("heading", name="No verdict")).to_be_visible()
    page.go_back()
    expect(box).to_have_value(essay)
    files = [file for file in site.folder.rglob("*") if file.is_file()]
    assert not [file for file in files if file.exists() and b"Quizzical" in file.read_bytes()]

    page.get_by_role("button", name="Delete my texts now").click()
    expect(box).to_have_value("")
