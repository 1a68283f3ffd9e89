"""The page in real Chromium, and the same runs as Markdown and JUnit XML."""

import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from command_line import cli
from fake_observations import info, raises, right, seen
from playwright.sync_api import expect, sync_playwright

from conformance.judge.ledger import Ledger
from conformance.judge.stored_runs import judge_again
from conformance.records.run_folder import Header, Store

NASTY = "</script><img src=x onerror=alert(1)> | `a` {{script}} \x1b"
CONV, ODD = "convolution/conv2d", "mine/odd[text=</script>&]"


def last_column_is_wrong(sizes):
    return right(sizes) + np.float32(np.arange(sizes["steps"]) == sizes["steps"] - 1)


def write_run(folder, day, gives):
    store = Store.create(folder, Header(0, {"keras": "3.16.0"}, "here", f"2026-01-0{day}T00:00"))
    cells = [(case, f"torch/{path}") for case in (CONV, ODD) for path in ("eager", "onnx", "pt2")]
    store.plan([info(CONV), info(ODD)], cells)
    for case, runner in cells:
        observation = seen(runner, gives.get((case, runner), right), right, case)
        store.add(replace(observation, layers=("Conv2D" if case == CONV else "Odd",)))
    store.finish(judge_again(store, Ledger()))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("report")
    write_run(home / "old", 1, {(CONV, "torch/pt2"): last_column_is_wrong})
    tonight = {
        (CONV, "torch/onnx"): last_column_is_wrong,
        (ODD, "torch/pt2"): lambda _: raises(NASTY),
    }
    write_run(home / "new", 2, tonight)
    assert cli("report", "old", "new", "--out=site", cwd=home).returncode == 0
    return home / "site"


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    assert program, "These tests need chromium or google-chrome on the PATH."
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, site):
    opened, trouble = browser.new_page(), []
    opened.on("pageerror", trouble.append)
    opened.on("dialog", trouble.append)
    opened.on("request", lambda r: r.url.startswith("file:") or trouble.append(r.url))
    opened.goto((site / "index.html").as_uri())
    yield opened
    assert trouble == []


def arrive(page, heading):
    """A link changes the address at once, and the view a moment later."""
    expect(page.locator("h1")).to_have_text(heading, timeout=30_000)


@pytest.mark.slow
def test_the_top_says_what_is_new_fixed_and_silent(page):
    expect(page.locator(".card h2")).to_have_text(
        ["New (2)", "Fixed (1)", "Silent wrong results (1)"]
    )
    expect(page.get_by_role("img", name="over 2 runs")).to_be_visible()


@pytest.mark.slow
def test_one_click_says_by_which_path_a_layer_exports(page):
    page.get_by_role("link", name="Conv2D", exact=True).click()
    arrive(page, "Conv2D")
    expect(page.locator(".list tr", has_text="torch/onnx")).to_contain_text("No: silently wrong")
    expect(page.locator(".list tr", has_text="torch/pt2")).to_contain_text("Yes")


@pytest.mark.slow
def test_the_keyboard_reaches_a_cell_whose_link_shows_where_it_is_wrong(page):
    page.get_by_label("Search").fill("conv")
    expect(page.locator(".matrix tbody tr")).to_have_count(1)
    for key in ["Tab"] * 4 + ["ArrowRight", "ArrowRight", "Enter"]:
        page.keyboard.press(key)
    arrive(page, "Conv2D on torch/onnx")
    page.get_by_role("link", name=CONV, exact=True).press("Enter")
    arrive(page, f"{CONV} on torch/onnx")
    page.reload()
    arrive(page, f"{CONV} on torch/onnx")
    squares = page.locator("figure").first.locator("rect")
    assert [each.get_attribute("class")[-1] for each in squares.all()] == [*"00002"] * 2
    expect(page.locator("pre").first).to_contain_text(f"repro '{CONV}' --runner 'torch/onnx'")


@pytest.mark.slow
def test_ids_and_errors_stay_text(page):
    page.get_by_role("link", name="Odd on torch/pt2: raises").click()
    arrive(page, "Odd on torch/pt2")
    page.get_by_role("link", name=ODD, exact=True).click()
    arrive(page, f"{ODD} on torch/pt2")
    expect(page.locator("section pre").first).to_contain_text(NASTY[:-2])
    assert page.locator("img").count() == 0


def test_junit_and_markdown_hold_the_same_text_as_text(site):
    root = ElementTree.parse(site / "junit.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("6", "2")
    assert any(NASTY[:-2] in failure.get("message") for failure in root.iter("failure"))
    summary = (site / "summary.md").read_text()
    assert "## Regressions (2)" in summary
    assert r"\<img src=x onerror=alert(1)\> \| " in summary
