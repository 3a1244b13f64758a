"""Steps that a person takes in the browser."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

# The admin's links fade from one colour scheme to the other, and have no contrast half way.
TRANSITIONS_END = "document.getAnimations().forEach(each => each instanceof CSSTransition && each.finish())"


def sign_up(page, site):
    page.goto(site.url)
    page.get_by_role("link", name="Sign up").click()
    page.get_by_label("Username").fill("researcher")
    page.get_by_label("Email").fill("researcher@example.org")
    page.locator("[name=password1]").fill("a long passphrase")
    page.locator("[name=password2]").fill("a long passphrase")
    page.get_by_role("button", name="Sign Up").click()
    expect(page.get_by_role("heading", name="My submissions")).to_be_visible()


def upload(page, file, entry, name):
    page.get_by_role("link", name="Submit a detector").click()
    page.get_by_role("link", name="Python entry point").first.click()
    page.get_by_label("Code", exact=True).set_input_files(file)
    page.get_by_label("Entry point").fill(entry)
    page.get_by_label("Name").fill(name)
    page.get_by_role("button", name="Submit").click()


def see_ranked(page):
    """The page gets there by itself, without a reload."""
    expect(page.get_by_role("heading", name="Ranked")).to_be_visible(timeout=120_000)


def sign_in_as_admin(page, site, password=None):
    page.goto(f"{site.url}/admin/")
    page.locator("[name=login]").fill("admin")
    page.locator("[name=password]").fill(password or site.password)
    page.get_by_role("button", name="Sign In").click()
    expect(page.get_by_role("heading", name="Site administration")).to_be_visible()


def press_and_confirm(page, button):
    page.get_by_role("button", name=button).click()
    page.get_by_role("button", name="Yes, ").click()


def check_access(page):
    """Nothing serious for axe, and no sideways scrolling, on a desktop and on a phone in the dark."""
    for width, scheme in ((390, "dark"), (1280, "light")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        page.evaluate(TRANSITIONS_END)
        found = Axe().run(page).response["violations"]
        serious = [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")]
        assert not serious, (page.url, scheme, serious)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
