import re

import pytest
from playwright.sync_api import expect

from tests.support import browsing
from tests.support.services import wait_for
from tests.support.site import Site
from tests.support.vendor import KEY, Vendor

pytestmark = pytest.mark.slow


def test_an_admin_enters_a_closed_detector_and_a_reader_compares_it(page, hub, tmp_path):
    with Vendor() as vendor, Site(tmp_path, GPTZERO_API_KEY=KEY, **hub.environment).serving() as site:
        browsing.sign_in_as_admin(page, site)
        wait_for(lambda: len(site.board()) == 2)
        page.goto(f"{site.url}/admin/releases/release/")
        page.get_by_role("link", name="starter", exact=True).click()
        page.get_by_role("link", name="Closed detectors").click()
        page.get_by_label("Description").fill(vendor.describe("gptzero", tmp_path).read_text())
        page.get_by_label("Groups from each suite").fill("50")
        page.get_by_role("button", name="Count the calls").click()
        calls = int(page.get_by_role("heading", name="calls to 127.0.0.1").inner_text().split()[0])
        assert not vendor.times

        vendor.intercept = lambda text: (402, {"error": "no credit"}) if len(vendor.billed) > 40 else None
        page.get_by_label("Send these hidden texts to 127.0.0.1").check()
        page.get_by_role("button", name="Send the sample").click()
        expect(page.get_by_text("The account is out of credit")).to_be_visible(timeout=60_000)
        vendor.intercept = lambda text: None
        page.get_by_role("button", name="Resume").click()
        expect(page.get_by_role("link", name="GPTZero")).to_be_visible(timeout=60_000)
        assert len(vendor.billed) == len(set(vendor.billed)) == calls

        page.context.clear_cookies()
        wait_for(lambda: "of 2 other detectors" in site.get("/"))
        page.goto(site.url)
        page.get_by_role("link", name="GPTZero").click()
        expect(page.get_by_text("It was not run here")).to_be_visible()
        expect(page.get_by_role("row").filter(has_text="TF-IDF")).to_contain_text("better")
        browsing.check_access(page)
        page.goto(f"{site.url}/releases/starter/")
        expect(page.get_by_text(re.compile(r"\d+ test groups count as exposed to 127.0.0.1"))).to_be_visible()
