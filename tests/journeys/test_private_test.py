"""An integrity office tests the board's detectors on its own essays, in a browser, from an empty start."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.browsing import check_access, sign_up
from tests.support.files import write, write_docx
from tests.support.services import wait_for
from tests.support.site import Site

pytestmark = pytest.mark.slow

TFIDF = "TF-IDF + logistic regression"


def test_essays_are_previewed_scored_explained_and_deleted(page, hub, sandbox, pairs, tmp_path):
    with zipfile.ZipFile(tmp_path / "essays.zip", "w") as archive:
        for number, (human, _) in enumerate(list(pairs.values())[:40]):
            archive.write(write_docx(tmp_path / "essay.docx", human), f"{2018 + number % 2}/essay{number}.docx")
    export = [{"File name": f"essay{number}.docx", "AI writing": f"{2 * number}%"} for number in range(40)]
    with Site(tmp_path, **hub.environment).serving() as site:
        wait_for(lambda: TFIDF in site.board(), 120)
        sign_up(page, site)
        page.get_by_role("link", name="Test your texts").click()
        page.get_by_label("Your texts").set_input_files(tmp_path / "essays.zip")
        page.get_by_label("Scores from elsewhere").set_input_files(write(tmp_path / "vendor.csv", export))
        check_access(page)
        page.get_by_role("button", name="Upload and preview").click()

        expect(page.get_by_text("We read 40 texts, and take it that people wrote all")).to_be_visible(timeout=120_000)
        expect(page.get_by_text("It has a score for 40 of the 40 texts.")).to_be_visible()
        check_access(page)
        page.get_by_label(TFIDF).check()
        page.get_by_label("It flags a score of at least").fill("20%")
        page.get_by_role("button", name="Start the test").click()

        expect(page.get_by_role("heading", level=1)).to_contain_text("would falsely accuse", timeout=120_000)
        expect(page.get_by_text("vendor flags 30 of 40 human texts")).to_be_visible()
        expect(page.get_by_text("On the public board it flags")).to_be_visible()
        check_access(page)
        result = page.url
        with page.expect_download() as download:
            page.get_by_role("link", name="Download every score").click()
        assert len(download.value.path().read_text().splitlines()) == 41
        page.get_by_role("link", name="Open the printable report").click()
        expect(page.get_by_role("img").first).to_be_visible()

        page.goto(result)
        page.get_by_role("link", name="that it flags").first.click()
        page.get_by_role("link", name=".docx").first.click()
        page.get_by_role("button", name="Show the evidence").click()
        expect(page.get_by_text("Each word's weight in the score.")).to_be_visible(timeout=120_000)
        check_access(page)

        page.goto(result)
        page.get_by_text("Delete it now").click()
        page.get_by_role("button", name="Delete for good").click()
        expect(page.get_by_text("The test has been deleted")).to_be_visible()
        assert list((tmp_path / "home/files/private-tests").iterdir()) == []
