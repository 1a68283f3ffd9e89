"""`check.html` in real Chromium, on a phone."""

from dataclasses import replace

import pytest
from fake_observations import SIZES, right, wrong
from fake_runs import write_run
from playwright.sync_api import expect

from conformance.user_model.page import write_page
from conformance.user_model.profile import ModelProfile, Source
from conformance.user_model.report import Blamed, CheckReport, RunnerResult

pytestmark = pytest.mark.slow
LAYER, COMMAND = "<b>" + "stem_" * 30, "keras-conformance export model.keras --format onnx"


@pytest.fixture
def opened(browser, tmp_path):
    def open_page(gives, **advice):
        cells = {("a/model", "torch/eager"): right, ("a/model", "torch/onnx"): gives}
        store = write_run(tmp_path / "run", cells)
        results = store.read_results()
        eager, onnx = (RunnerResult(each, not each.failed, each.failed) for each in results)
        profile = ModelProfile(Source("model.keras"), [], "0", sizes=SIZES)
        report = CheckReport("model", profile, [eager, replace(onnx, **advice)], results, "run")
        write_page(tmp_path / "check.html", report, store)
        page = browser.new_page(viewport={"width": 390, "height": 720})
        page.goto((tmp_path / "check.html").as_uri())
        return page

    return open_page


def test_a_safe_model_says_first_what_to_ship(opened):
    page = opened(right)
    expect(page.get_by_text("Safe to ship: torch/onnx").first).to_be_in_viewport()
    expect(page.locator("section, .fails")).to_have_count(0)


def test_a_wrong_export_has_its_blame_what_to_type_and_what_was_not_tried(opened):
    blamed = [Blamed([LAYER], "Conv2D", False, "", "a/part")]
    page = opened(wrong, blamed=blamed, instead=["`export` writes a right file:", COMMAND])
    top = page.locator("p").first
    expect(top).to_contain_text("Exports tried: torch/onnx. Not tried: ")
    expect(page.locator("section pre").first).to_have_text(COMMAND)
    blame = page.locator("section dd", has_text=LAYER).bounding_box()
    assert blame["x"] + blame["width"] <= page.evaluate("document.body.scrollWidth") <= 390
    expect(page.locator("td.fails").last).to_contain_text("wrong_value 0.01 (0.00")
