import pytest
from playwright.sync_api import expect

from tests.support import browsing
from tests.support.code import NOISE, WORD_LENGTH, write_module

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("site", ["settled"], indirect=True)]

PHONE = {"width": 390, "height": 720}
# It passes the public check with a long log, and fails some seconds later on the rest of the dev split.
FAILS_LATE = f"""
import time
seen = []
def score(texts):
    if len(seen) >= 128:
        time.sleep(6)
        raise ValueError("a late fault")
    seen.extend(texts)
    print(*range(100), sep="\\n")
    return {NOISE}
"""


def holds_still(page, scroller):
    """Focus something, scroll it and the page, and check that a refresh changes none of that."""
    where = "it => [it === document.activeElement, it.scrollLeft, it.scrollTop, scrollY]"
    scroller.focus()
    scroller.evaluate("it => { it.scrollBy(40, -40); scrollBy(0, 30); }")
    before = scroller.evaluate(where)
    assert before[1] or before[2]
    page.evaluate(
        "() => new Promise(done => document.addEventListener('htmx:afterRequest', () => done(), {once: true}))"
    )
    assert scroller.evaluate(where) == before


def test_pages_follow_the_work_without_disturbing_their_reader(site, page, tmp_path):
    browsing.sign_in_as_admin(page, site)
    page.goto(site.url)
    browsing.upload(page, write_module(tmp_path, FAILS_LATE), "detector:score", "Late")
    page.set_viewport_size(PHONE)
    expect(log := page.locator("#log")).to_be_visible(timeout=90_000)
    holds_still(page, log)
    expect(log).to_contain_text("ValueError: a late fault", timeout=60_000)
    browsing.check_access(page)

    first = write_module(tmp_path, f"def score(texts): return {WORD_LENGTH}")
    browsing.upload(page, first, "detector:score", "Mine")
    browsing.see_ranked(page)
    page.set_viewport_size(PHONE)
    page.goto(f"{site.url}/submit/code/")
    page.get_by_label("Name", exact=True).fill("Mine")
    expect(page.get_by_text("It replaces version 1 of Mine")).to_be_visible()
    page.get_by_label("Replace that version").check()
    page.get_by_label("Entry point").fill("detector:score")
    page.get_by_label("Licence").fill("<>")
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("alert").get_by_role("link", name="Licence")).to_be_in_viewport()
    browsing.check_access(page)

    for path in ("/api/v1/docs", "/admin/submissions/submission/", "/admin/releases/release/1/change/"):
        page.goto(site.url + path)
        browsing.check_access(page)
    page.get_by_role("button", name="Retire").click()
    page.get_by_role("link", name="No, go back").click()
    expect(page.get_by_role("button", name="Retire")).to_be_visible()

    page.goto(f"{site.url}/admin/jobs/worker/")
    browsing.check_access(page)
    page.set_viewport_size(PHONE)
    holds_still(page, page.get_by_role("region", name="Workers"))
    page.context.clear_cookies()
    expect(page.get_by_role("heading", name="Sign In")).to_be_visible(timeout=15_000)
    assert "jobs" in page.url  # signing in leads back
