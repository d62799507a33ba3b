"""Fixtures for the tests that drive a web page in headless Chromium."""

import shutil

import pytest

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("google-chrome")
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
]


@pytest.fixture(scope="module")
def browser_tab():
    """Yield one Playwright page per test module. It collects its errors in `console_errors`."""
    if not CHROMIUM_PATH:
        pytest.skip("needs chromium on PATH")
    # Imported here, so that tests without a browser do not load Playwright.
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_FLAGS)
        tab = browser.new_page(viewport={"width": 1400, "height": 900})
        tab.console_errors = []

        def record_console_error(message):
            if message.type == "error":
                tab.console_errors.append(message.text)

        tab.on("pageerror", lambda error: tab.console_errors.append(error))
        tab.on("console", record_console_error)
        yield tab
        browser.close()


@pytest.fixture
def tab(browser_tab):
    """Yield the module's page, and fail the test if it logs an error or throws an exception."""
    browser_tab.console_errors.clear()
    yield browser_tab
    assert browser_tab.console_errors == []
