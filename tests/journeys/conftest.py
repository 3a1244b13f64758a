from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from tests.support import needs, services
from tests.support.site import Site

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def browser():
    chromium = needs.program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, refused = context.new_page(), []
        page.on("console", lambda message: "Content Security Policy" in message.text and refused.append(message.text))
        yield page
    assert refused == []


@pytest.fixture(params=["embedded", "postgresql-redis"])
def site(request, tmp_path, hub, sandbox):
    """A served site whose Hub is the local one, so that the two baselines with real weights fail at once."""
    environment = hub.environment | {"DETECTBOARD_SHARD_TEXTS": "200", "DETECTBOARD_LEASE_SECONDS": "5"}
    with ExitStack() as stack:
        if request.param != "embedded":
            environment["DATABASE_URL"] = stack.enter_context(services.Postgresql()).url
            environment["CELERY_BROKER_URL"] = stack.enter_context(services.Redis()).url
        yield stack.enter_context(Site(tmp_path, **environment).serving())
