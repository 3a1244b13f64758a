"""The board on a phone, and while it refreshes itself."""

import pytest
from playwright.sync_api import expect

from tests.support import browsing
from tests.support.services import wait_for

pytestmark = [pytest.mark.parametrize("site", ["settled"], indirect=True), pytest.mark.slow]
PHONE = {"width": 390, "height": 720}
VIEWS = ["sort=fpr_at_95_tpr", "view=accusations", "view=plots", "view=accusations&suite=humanized&slice=attack/L1&q=r"]
# A run that stays queued, since it has no job for a worker to take.
QUEUE_A_RUN = """
from leaderboard.submissions.models import Run
run = Run.objects.get(submission__builtin="random")
submission = run.submission
submission.pk, submission.builtin, submission.name = None, "", "Waiting"
submission.save()
Run.objects.create(submission=submission, release=run.release)
"""
POSITION = "[scrollY, document.querySelector('#ranking').scrollLeft, document.activeElement.id]"


def test_a_phone_shows_a_detector_and_a_refresh_keeps_the_readers_place(site, page):
    wait_for(lambda: len(site.board()) == 2)
    site.run("manage", "shell", "-c", QUEUE_A_RUN)
    page.set_viewport_size(PHONE)
    for view in VIEWS:
        page.goto(f"{site.url}/?{view}")
        expect(page.locator("#conclusion")).to_contain_text(
            "would catch the most" if "accusations" in view else "leads on"
        )
        expect(page.locator("tbody th > a").first).to_be_in_viewport(ratio=1)
        expect(page.locator("td.sorted .value, .forest td.number").first).to_be_in_viewport(ratio=0.99)

    page.goto(f"{site.url}/?view=accusations")
    flagged, sorted_by = (page.locator(cell).first.bounding_box() for cell in ("tbody td.number", "td.sorted"))
    assert flagged["x"] + flagged["width"] <= sorted_by["x"] + 1  # the column that stays in sight covers no figure
    page.locator("#order-flagged").click()
    expect(page.locator("[aria-sort=ascending]")).to_contain_text("Flagged")
    browsing.check_access(page)

    page.set_viewport_size(PHONE)
    page.goto(site.url)
    page.get_by_text("Search and filter").click()
    page.get_by_label("Name or owner").fill("half typed")
    page.get_by_label("Compare Random").check()
    page.locator("#sort-eer").focus()
    page.evaluate("scrollTo(0, 300); document.querySelector('#ranking').scrollLeft = 120")
    page.locator("#working").evaluate("line => line.append('Stale')")
    expect(page.locator("#working")).not_to_contain_text("Stale", timeout=30_000)  # so it has refreshed
    assert page.evaluate(POSITION) == [300, 120, "sort-eer"]
    expect(page.get_by_label("Compare Random")).to_be_checked()
    expect(page.get_by_label("Name or owner")).to_have_value("half typed")
    browsing.check_access(page)
