import pytest
from playwright.sync_api import expect

from tests.support import browsing, releases
from tests.support.code import WORD_LENGTH, write_module
from tests.support.services import wait_for
from tests.support.tasks import write_recipe

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("site", ["settled"], indirect=True)
def test_a_task_hands_out_its_texts_ranks_a_file_and_ends_as_static_pages(site, page, browser, tmp_path, detectboard):
    browsing.sign_in_as_admin(page, site)
    page.goto(f"{site.url}/admin/releases/build/add/")
    page.get_by_label("Files").set_input_files(write_recipe(tmp_path))
    page.get_by_role("button", name="Build", exact=True).click()
    page.get_by_role("link", name="Review cup").click(timeout=90_000)
    page.get_by_text("Run it as a shared task").click()
    page.get_by_label("Rules").fill("Label no test text by hand.\nOne team for each lab.")
    page.get_by_role("button", name="Save the terms").click()
    browsing.press_and_confirm(page, "Publish the shared task")
    page.get_by_role("link", name="Hand out the test texts").click()
    page.get_by_role("button", name="Hand out the texts").click()

    with browser.new_context() as context:
        browsing.sign_up(entrant := context.new_page(), site)
        entrant.goto(f"{site.url}/releases/cup/")
        entrant.get_by_role("link", name="Download test.jsonl").click()
        with entrant.expect_download() as download:
            entrant.get_by_role("button", name="Accept, and download").click()
        download.value.save_as(texts := tmp_path / "test.jsonl")
        detector = write_module(tmp_path, f"def score(texts): return {WORD_LENGTH}")
        scores = tmp_path / "predictions.json"
        assert detectboard("score", f"{detector}:score", "--data", texts, "--out", scores).error is None
        entrant.get_by_role("link", name="Back to the task").click()
        entrant.get_by_role("link", name="Send a prediction file").click()
        entrant.get_by_label("Prediction file").set_input_files(
            releases.write_lines(tmp_path / "pan.jsonl", [{"id": "17", "label": 0.5}])
        )
        entrant.get_by_role("button", name="Submit").click()
        expect(entrant.get_by_role("alert")).to_contain_text("No id of pan.jsonl is one of this release's")
        browsing.check_access(entrant)
        entrant.get_by_label("Prediction file").set_input_files(scores)
        entrant.get_by_label("Name").fill("My scores")
        entrant.get_by_role("button", name="Submit").click()
        expect(entrant.get_by_role("heading", name="held until the reveal")).to_be_visible(timeout=120_000)

    browsing.press_and_confirm(page, "Close now")
    wait_for(lambda: "Shared task: finished" in site.get("/releases/cup/"), 120)
    site.run("release", "export", "cup", "--out", "pages")
    page.goto((tmp_path / "pages/index.html").as_uri())
    expect(page.get_by_role("row").filter(has_text="My scores")).to_contain_text("not run by us")
    expect(page.get_by_role("link", name="Sign in")).to_have_count(0)
    page.get_by_role("link", name="False accusations").click()
    page.get_by_role("link", name="My scores").click()
    expect(page.get_by_text("Not run by us.")).to_be_visible()
