"""A reader on a phone, without JavaScript, gets each page's answer first and takes a chart away."""

from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.support import browsing
from tests.support.services import wait_for

pytestmark = [pytest.mark.parametrize("site", ["settled"], indirect=True), pytest.mark.slow]
PHONE = {"width": 390, "height": 720}
TFIDF = "TF-IDF + logistic regression"


def test_an_entry_and_a_comparison_lead_with_their_answers(site, browser, page):
    wait_for(lambda: len(site.board()) == 2)
    with browser.new_context(viewport=PHONE, java_script_enabled=False) as context:
        phone = context.new_page()
        phone.goto(site.url)
        phone.get_by_role("link", name=TFIDF).first.click()
        entry = phone.url
        expect(phone.locator(".verdict").first).to_be_in_viewport()
        assert phone.locator("body").bounding_box()["height"] < 3500

        phone.get_by_text("As machine text is disguised").click()
        expect(phone.locator("#rewrites ol")).to_contain_text("Casual (L2)")
        expect(phone.locator("#rewrites ol")).to_be_visible()
        with phone.expect_download() as download:
            phone.get_by_role("link", name="Download SVG: Humanized").click()
        texts = set(ElementTree.parse(download.value.path()).getroot().itertext())
        assert {"Humanized", "AUROC before", "AUROC after", "No change", "Casual (L2)"} < texts

        phone.get_by_role("heading", name="Curves").click()
        phone.get_by_role("navigation", name="Suites to draw").get_by_role("link", name="Paraphrase").click()
        expect(phone.get_by_role("link", name="Download SVG: Calibration")).to_be_visible()

        phone.get_by_role("link", name="Compare it").click()
        phone.get_by_label("Entry 2").select_option(label="Random")
        phone.get_by_role("button", name="Compare").click()
        expect(phone.locator(".verdict")).to_contain_text("clearly ahead of Random")
        expect(phone.locator(".verdict")).to_be_in_viewport()
        comparison = phone.url

    for address in (entry, comparison):
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        browsing.check_access(page)
