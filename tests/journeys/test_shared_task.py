import re

import pytest
from playwright.sync_api import expect

from tests.support import browsing
from tests.support.code import WORD_LENGTH, write_module
from tests.support.services import wait_for
from tests.support.tasks import write_recipe

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("site", ["embedded"], indirect=True)
def test_an_organiser_holds_a_blind_task_and_an_entrant_wins_a_place_on_its_final_board(site, page, browser, tmp_path):
    browsing.sign_in_as_admin(page, site)
    page.goto(f"{site.url}/admin/releases/build/add/")
    page.get_by_label("Files").set_input_files(write_recipe(tmp_path))
    page.get_by_role("button", name="Build", exact=True).click()
    page.get_by_role("link", name="Review cup").click(timeout=90_000)
    page.get_by_text("Run it as a shared task").click()
    page.get_by_label("Closes at").fill("2099-01-31T12:00")
    page.get_by_label("Rules").fill("Train on the public splits only.")
    page.get_by_label("Submissions in all").fill("5")
    page.get_by_role("button", name="Save the terms").click()
    browsing.press_and_confirm(page, "Publish the shared task")
    expect(page.get_by_role("heading", name="The cup: open")).to_be_visible()

    with browser.new_context() as context:
        browsing.sign_up(entrant := context.new_page(), site)
        entrant.goto(site.url)
        entrant.get_by_role("link", name="The cup").click()
        expect(entrant.get_by_text("31 January 2099, 12:00 UTC")).to_be_visible()
        browsing.check_access(entrant)
        entrant.get_by_role("link", name="Enter this task").click()
        entrant.get_by_role("link", name="Python entry point").first.click()
        detector = write_module(tmp_path, f"def score(texts): return {WORD_LENGTH}")
        entrant.get_by_label("Code", exact=True).set_input_files(detector)
        entrant.get_by_label("Entry point").fill("detector:score")
        entrant.get_by_label("Name").fill("Word length")
        entrant.get_by_label("I accept these rules").check()
        entrant.get_by_role("button", name="Submit").click()
        expect(entrant.get_by_role("heading", name="held until the reveal")).to_be_visible(timeout=120_000)
        expect(entrant.get_by_text("Dev AUROC")).to_be_visible()
        entrant.get_by_role("button", name="Pick as the final entry").click()
        expect(entrant.get_by_text("This is your final entry")).to_be_visible()

        page.reload()
        browsing.press_and_confirm(page, "Close now")
        expect(page.get_by_text(re.compile("cup is closed", re.IGNORECASE))).to_be_visible()
        wait_for(lambda: "Shared task: finished" in site.get("/releases/cup/"), 120)
        entrant.reload()
        entrant.get_by_role("link", name="See the board").click()
        expect(entrant.get_by_text("the ranks are frozen")).to_be_visible()
        expect(entrant.get_by_role("row").filter(has_text="Word length")).to_contain_text("0.")
    assert "Word length" not in site.board()
