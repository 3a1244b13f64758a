import fcntl
import os
import shutil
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
    """A served site whose Hub is the local one, so that the two baselines with real weights fail at once.

    It starts empty unless it is asked for as "settled", which is embedded and has done the work of its first start.
    """
    environment = hub.environment | {"DETECTBOARD_SHARD_TEXTS": "200", "DETECTBOARD_LEASE_SECONDS": "5"}
    with ExitStack() as stack:
        if request.param == "postgresql-redis":
            environment["DATABASE_URL"] = stack.enter_context(services.Postgresql()).url
            environment["CELERY_BROKER_URL"] = stack.enter_context(services.Redis()).url
        if request.param == "settled":
            copy_settled(request.getfixturevalue("run_folder") / "settled", tmp_path, environment)
        yield stack.enter_context(Site(tmp_path, **environment).serving())


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    """A folder that all of pytest's processes share."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if os.environ.get("PYTEST_XDIST_WORKER") else own


def copy_settled(original, folder, environment):
    """Give `folder` a copy of a home whose baselines and study are finished. The first test to ask makes it."""
    original.mkdir(exist_ok=True)
    with (original / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (original / "password").exists():
            with Site(original, **environment).serving() as first:
                services.wait_for(lambda: len(first.board()) == 2, 180)
                services.wait_for(lambda: "to go" not in first.get("/releases/starter/generalisation/"), 180)
            (original / "password").write_text(first.password)
    shutil.copytree(original / "home", folder / "home")
    shutil.copy(original / "password", folder)
