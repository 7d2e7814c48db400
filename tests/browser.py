"""A real browser for tests: `from tests.browser import browser  # noqa: F401`."""

import shutil

import pytest
from playwright.sync_api import Error, sync_playwright


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, or else Playwright's own. Skips the test if there is neither."""
    with sync_playwright() as playwright:
        installed = shutil.which("chromium") or shutil.which("chromium-browser")
        try:
            chromium = playwright.chromium.launch(executable_path=installed)
        except Error as error:
            if "Executable doesn't exist" not in error.message:
                raise
            pytest.skip("Chromium is absent; run `.venv/bin/playwright install chromium`")
        yield chromium
        chromium.close()
