"""Real Chromium, on the real pages, in front of the real daemon."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from appliance.keys.folder import Keys
from appliance.keys.logins import Logins
from appliance.web.server import serving

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-gpu"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("needs Chromium")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """A test fails if the page's own code does, or if the page fetches from anywhere else."""
    errors = []
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
    assert errors == []


@pytest.fixture
def address(staffed):
    Logins(Keys(staffed.config.store.keys)).set("olga", "a long password")
    with serving(staffed.config_path, port=0) as (address,):
        yield address
