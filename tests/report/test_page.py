"""The page in real Chromium, and the same runs as Markdown and JUnit XML."""

import shlex
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from fake_observations import raises, right, seen, wrong
from fake_runs import write_run
from playwright.sync_api import expect

from conformance.cli.main import main
from conformance.ledger.entries import Ledger, Refusal
from conformance.records.run_folder import write_header
from conformance.report.scores import shared_paths

NASTY = "</script><img src=x onerror=alert(1)> | `a` {{script}} \x1b"
CONV, ODD = "mine/conv2d", "mine/odd[text=</script>&]"
LONG = f"{CONV}[{'_'.join(['argument'] * 30)}=1]"
CHECKOUT = "/src/my keras"
LEDGER = f"""
format = 1
[[cause]]
id = "last-column"
formerly = ["edge"]
title = "The last column is wrong"
fault = "exporter"
example = "{CONV}"
runner = "torch/onnx"
status = "intended"
place = "ops/nn.py:conv"
mechanism = "It pads <b>once</b>."
covers = [{{ cases = ["{CONV}"], runners = ["torch/onnx"], verdict = "wrong_value" }}]
"""


def last_column_is_wrong(sizes):
    return right(sizes) + np.float32(np.arange(sizes["steps"]) == sizes["steps"] - 1)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Beside it are `later`, with tonight as the night before, and `listed`, with a ledger."""
    home = tmp_path_factory.mktemp("report")
    cells = {(c, f"torch/{p}"): right for c in (CONV, LONG, ODD) for p in ("eager", "onnx", "pt2")}
    cells |= {(f"rows/row{number:02}", "torch/eager"): right for number in range(90)}
    cells |= {(f"rows/row{number:02}", "torch/eager"): wrong for number in range(6)}
    lost = {(CONV, "jax/eager"): right}
    write_run(home / "old", cells | lost | {(CONV, "torch/pt2"): last_column_is_wrong})
    tonight = {
        (CONV, "torch/onnx"): last_column_is_wrong,
        (LONG, "torch/onnx"): lambda sizes: (wrong if sizes["batch"] == 3 else right)(sizes),
        (ODD, "torch/pt2"): lambda _: raises(NASTY),
    }
    write_run(home / "new", cells | tonight, day=2, keras=CHECKOUT, device="cuda")
    (home / "mine.toml").write_text(LEDGER)
    old, new = str(home / "old"), str(home / "new")
    known = f"--known={home / 'mine.toml'}"
    for name, given in {"site": [old, new], "later": [new, new], "listed": [new, known]}.items():
        assert main(["report", *given, f"--out={home / name}"]) == 0
    return home / "site"


@pytest.fixture
def page(browser, site):
    opened, trouble = browser.new_page(), []
    opened.on("pageerror", trouble.append)
    opened.on("dialog", trouble.append)
    opened.on("request", lambda r: r.url.startswith("file:") or trouble.append(r.url))
    opened.goto((site / "index.html").as_uri())
    yield opened
    opened.close()
    assert trouble == []


def arrive(page, heading):
    """A link changes the address at once, and the view a moment later."""
    expect(page.locator("h1")).to_have_text(heading, timeout=30_000)


def visit(page, site, fragment):
    page.goto("about:blank")
    page.goto(f"{(site / 'index.html').as_uri()}#{fragment}")


@pytest.mark.slow
def test_the_top_says_what_regressed_and_what_is_lost(page):
    expect(page.locator("h1")).to_contain_text("3 cells regressed since the run of Keras 3.16.0")
    expect(page.locator(".card h2")).to_have_text(
        [
            "Regressions: 2 causes, 1 of them silent",
            "Not in the ledger: 6 causes, 6 of them silent",
            "Lost since the run before: 1 cell",
            "Fixed since the run before: 1 cause",
        ]
    )
    expect(page.locator(".scores tr", has_text="onnx")).to_contain_text("✗ 50%")
    expect(page.locator(".scores td", has_text="missing")).to_have_count(1)
    trend = page.get_by_role("img", name="over 2 runs")
    assert (trend.locator("circle").count(), trend.locator("line.series").count()) == (6, 0)


@pytest.mark.slow
@pytest.mark.parametrize("width", [390, 1280])
def test_the_scores_are_on_the_first_screen_and_no_view_is_too_wide(page, site, width):
    page.set_viewport_size({"width": width, "height": 720})
    expect(page.locator(".scores")).to_be_in_viewport(ratio=1)
    cause = page.locator(".card a").first.get_attribute("href")[1:]
    views = [
        "/find",
        "/layer?name=Conv2d",
        "/layer?name=Conv2d&runner=torch/onnx",
        "/runner?name=torch/onnx",
    ]
    for view in ["/", cause, *views, f"/cell?runner=torch/onnx&case={LONG}"]:
        visit(page, site, view)
        expect(page.locator("h1")).not_to_contain_text("no such result")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view


@pytest.mark.slow
def test_one_click_says_by_which_path_a_layer_exports(page):
    page.get_by_role("link", name="Conv2d", exact=True).click()
    arrive(page, "Conv2d")
    onnx, pt2 = (page.locator(".answer", has_text=f"torch/{path}") for path in ("onnx", "pt2"))
    expect(onnx.locator(".default")).to_contain_text("No: silently wrong with batch and steps")
    expect(pt2.locator(".default")).to_contain_text("Yes")


@pytest.mark.slow
def test_back_returns_to_where_the_reader_was(page):
    page.get_by_text("3 more").click()
    expect(page.locator("details li")).to_have_count(3)
    row = page.get_by_role("link", name="Row45", exact=True)
    row.focus()
    place = "[scrollY, document.querySelector('.scrolls').scrollTop]"
    before = page.evaluate(place)
    row.press("Enter")
    arrive(page, "Row45")
    page.go_back()
    expect(row).to_be_focused()
    assert page.evaluate(place) == before and min(before) > 0
    expect(page.locator("details li").first).to_be_visible()


@pytest.mark.slow
def test_the_heading_never_hides_the_focused_row(page):
    page.get_by_role("link", name="Row70", exact=True).focus()
    page.get_by_role("link", name="Row89", exact=True).focus()  # It is drawn as it comes near.
    for _ in range(40):
        page.keyboard.press("ArrowUp")
    heading, row = (page.locator(each).bounding_box() for each in (".matrix thead", "a:focus"))
    assert row["y"] >= max(0, heading["y"] + heading["height"] - 1)


@pytest.mark.slow
def test_a_link_to_a_cause_outlasts_its_night_and_its_entry_in_the_ledger(page, site):
    regression, fixed = (page.locator(".card a").nth(n).get_attribute("href")[1:] for n in (0, -1))
    visit(page, site, fixed.replace("/fix?", "/cause?"))
    expect(page.locator("dl")).to_contain_text("fixed since the run before")
    visit(page, site.with_name("later"), regression)
    expect(page.locator("h1")).to_contain_text("wrong_value")
    released = f"/cause?id=regression:wrong_value:torch/onnx:{CONV}"
    for link in (regression, released, "/cause?id=edge", "/cause?id=known:last-column"):
        visit(page, site.with_name("listed"), link)
        arrive(page, "The last column is wrong")
    for fact in ("Intended", "ops/nn.py:conv", "It pads <b>once</b>.", "Priority"):
        expect(page.locator("dl")).to_contain_text(fact)


@pytest.mark.slow
def test_a_cell_says_where_it_fails_what_it_did_before_and_how_it_was_run(page, site):
    visit(page, site, f"/cell?runner=torch/onnx&case={LONG}")
    facts = page.locator("dl")
    expect(facts).to_contain_text("2026-01-01 it passed")
    expect(facts).to_contain_text("Fails atbatch=3 steps=4Passes atbatch=2 steps=5")
    expect(facts).not_to_contain_text("of the tolerance")
    command = shlex.split(page.locator("#command").inner_text())
    assert command[5:-2] == ["--keras", CHECKOUT, "--seed", "0", "--device", "cuda"]
    visit(page, site, f"/cell?runner=torch/pt2&case={CONV}")
    expect(facts).to_contain_text("it was wrong_value")


@pytest.mark.slow
def test_the_keyboard_reaches_a_cell_whose_link_shows_where_it_is_wrong(page):
    page.get_by_label("Search").fill("conv")
    expect(page.locator(".matrix tbody tr")).to_have_count(1)
    for key in ["Tab"] * 4 + ["ArrowRight", "ArrowRight", "Enter"]:
        page.keyboard.press(key)
    arrive(page, "Conv2d on torch/onnx")
    page.get_by_role("link", name=CONV, exact=True).press("Enter")
    arrive(page, f"{CONV} on torch/onnx")
    page.reload()
    arrive(page, f"{CONV} on torch/onnx")
    squares = page.locator("figure").first.locator("rect")
    assert [each.get_attribute("class")[-1] for each in squares.all()] == [*"00002"] * 2
    expect(page.locator("#command")).to_contain_text(f"repro {CONV} --runner torch/onnx")


@pytest.mark.slow
def test_ids_and_errors_stay_text(page):
    page.get_by_role("link", name="Odd on torch/pt2: raises").click()
    arrive(page, "Odd on torch/pt2")
    page.get_by_role("link", name=ODD, exact=True).last.click()
    arrive(page, f"{ODD} on torch/pt2")
    expect(page.locator("section pre").first).to_contain_text(NASTY[:-2])
    assert page.locator("main").inner_text().count("onerror") == 1
    assert page.locator("img").count() == 0


@pytest.mark.slow
def test_a_refusal_is_told_once(page, tmp_path):
    words = "no dynamic length"
    cells = {(CONV, "torch/eager"): right, (CONV, "torch/onnx"): raises(words, "export")}
    write_run(tmp_path / "run", cells, Ledger([], [Refusal(["torch/onnx"], words, "its docs")]))
    assert main(["report", str(tmp_path / "run"), f"--out={tmp_path / 'site'}"]) == 0
    visit(page, tmp_path / "site", f"/cell?runner=torch/onnx&case={CONV}")
    expect(page.locator("section")).to_contain_text("A deliberate refusal (its docs)")
    assert page.locator("main").inner_text().count(words) == 1


@pytest.mark.slow
def test_a_place_with_no_cell_says_so(page, site):
    expect(page.locator(".legend", has=page.locator(".blank"))).to_contain_text("no cell")
    visit(page, site, "/layer?name=Row45&runner=torch/onnx")
    expect(page.locator("main")).to_contain_text("This run has no cell of Row45 on torch/onnx")
    visit(page, site, "/runner?name=jax/onnx")
    arrive(page, "This run has no such result")


def report(home, *nights):
    """Each night is the cells of a run, and the fields of its header."""
    for day, (cells, fields) in enumerate(nights, 1):
        write_run(home / f"run{day}", cells, day=day, **fields)
    assert main(["report", *map(str, sorted(home.glob("run*"))), f"--out={home / 'site'}"]) == 0
    return home / "site"


@pytest.mark.slow
def test_any_view_leads_to_the_search_in_one_click(page):
    page.get_by_role("link", name="Find a layer or op").click()
    arrive(page, "Layers and ops by runners")
    page.keyboard.type("conv")
    expect(page.locator(".matrix tbody tr")).to_have_count(1)
    expect(page.locator(".matrix")).to_be_in_viewport()


@pytest.mark.slow
def test_fixes_and_regressions_in_one_grid_are_kept_apart(page, tmp_path):
    days = {
        "a/one[x=1]": (wrong, right),
        "a/one[x=2]": (right, wrong),
        "a/two[x=1]": (wrong, right),
        "a/two[x=2]": (wrong, wrong),
        "a/two[x=3]": (right, raises("one error")),
        "a/two[x=4]": (right, raises("another")),
    }
    nights = [({(c, "torch/eager"): gives[d] for c, gives in days.items()}, {}) for d in (0, 1)]
    site = report(tmp_path, *nights)
    visit(page, site, "/")
    whole, partly = (page.locator(".card", has_text=f"Fixed {w}") for w in ("since", "in some"))
    expect(whole.locator("li")).to_have_text(["✓ a/one[x=1] on torch/eager: wrong_value 1 cell"])
    expect(partly.locator("li")).to_contain_text(["1 of 2 cells"])
    links = page.locator(".card", has_text="Regressions").locator("a").all()
    targets = {each.inner_text(): each.get_attribute("href")[1:] for each in links}
    folders = set()
    for target in targets.values():
        visit(page, site, target)
        expect(page.locator("main")).not_to_contain_text("Fixed in")
        page.locator("a[href^='#/cell']").first.click()
        folders.add(shlex.split(page.locator("#command").inner_text())[-1])
    assert len(folders) == len(targets) == 3


@pytest.mark.slow
def test_each_backend_has_a_score_to_quote_until_a_night_is_incomplete(page, tmp_path):
    backends = ("jax", "numpy", "openvino", "tensorflow", "torch")
    runners = [f"{backend}/{path}" for backend in backends for path in shared_paths()]
    cells = {(case, runner): right for case in ("a/one", "a/two") for runner in runners}
    cells["a/two", "jax/predict"] = seen("jax/predict", wrong, case="a/two")
    page.set_viewport_size({"width": 390, "height": 720})
    visit(page, report(tmp_path, (cells, {})), "/")
    expect(page.locator(".whole td")).to_have_text(["50%", *["100%"] * 4])
    expect(page.locator(".scores")).to_be_in_viewport(ratio=1)
    page.locator(".whole a").first.click()
    expect(page.locator(".quotation")).to_contain_text("jax has a conformance score of 50% (1 of 2")

    kept = {cell: gives for cell, gives in cells.items() if not cell[1].startswith("torch")}
    store = write_run(tmp_path / "tonight", kept, day=2)
    write_header(store.folder, replace(store.header, complete=False, missing=["torch is missing"]))
    assert main(["report", str(tmp_path / "run1"), str(store.folder), f"--out={tmp_path}/s"]) == 0
    visit(page, tmp_path / "s", "/")
    expect(page.get_by_role("alert")).to_have_text("Incomplete: torch is missing.")
    expect(page.locator("h1")).to_contain_text("but 8 cells did not run")
    expect(page.locator(".scoreboard")).to_contain_text("not conformance scores")
    page.get_by_role("link", name="was pass").click()
    expect(page.locator(".rows li")).to_have_count(8)


def test_junit_and_markdown_hold_the_same_text_as_text(site):
    root = ElementTree.parse(site / "junit.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("99", "9")
    assert any(NASTY[:-2] in failure.get("message") for failure in root.iter("failure"))
    summary = (site / "summary.md").read_text()
    assert "## Regressions (2 causes)" in summary
    assert r"\<img src=x onerror=alert(1)\> \| " in summary
