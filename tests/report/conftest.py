import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    assert program, "These tests need chromium or google-chrome on the PATH."
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)
