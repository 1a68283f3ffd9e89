"""What makes a night, a merge or a JUnit file red. The runs are written by hand."""

from dataclasses import replace
from xml.etree import ElementTree

import fake_runs
import pytest
from fake_observations import entry, raises, right, wrong
from fake_runs import zeros

from conformance.cli.main import main
from conformance.ledger.entries import Ledger
from conformance.report import night
from conformance.report.junit import junit
from conformance.report.run_overview import overview

EAGER = "numpy/eager"


def error(_):
    return raises("no")


def write_run(folder, cases, ledger=None, **header):
    cells = {(name, EAGER): gives for name, gives in cases.items()}
    return fake_runs.write_run(folder, cells, ledger, **header)


@pytest.fixture
def next_night(tmp_path, capsys):
    """Runs one night after another. Returns the exit code, the terminal and the summary."""
    nights = []

    def run(cases, *flags):
        shards, out = (tmp_path / f"{kind}{len(nights)}" for kind in ("shards", "night"))
        write_run(shards, cases)
        before = [f"--before={folder}" for folder in nights[-1:]]
        nights.append(out)
        given = ["--backend=numpy", "--repros=0", f"--collect={shards}", f"--out={out}"]
        code = main(["night", *given, *before, *flags])
        return code, capsys.readouterr().out, (out / "site/summary.md").read_text()

    return run


def test_a_silent_fault_is_red_on_every_night_and_an_error_on_its_first(next_night):
    days = [right, error, error, wrong, wrong, right]
    nights = [next_night({"a/steady": right, "a/moody": gives}) for gives in days]
    assert [code for code, _, _ in nights] == [0, 1, 0, 1, 1, 0]
    _, terminal, summary = nights[4]
    assert "silently wrong, and not in the ledger\n     numpy/eager  a/moody" in terminal
    assert summary.startswith("# The night is red") and "a/moody" in summary


def test_a_silent_fault_in_the_ledger_is_not_red(tmp_path):
    ledger = Ledger([entry(EAGER, "wrong_value")])
    run = write_run(tmp_path, {"family/layer": wrong}, ledger)
    assert not night.is_red(overview([run], ledger))


def test_a_case_that_raises_from_the_night_it_is_added_is_red(next_night):
    next_night({"a/steady": right})
    code, terminal, _ = next_night({"a/steady": right, "a/added": error})
    assert code == 1 and "failing for the first time" in terminal


@pytest.mark.parametrize("left", ["a/steady", "b/another"])
def test_lost_cells_are_red_and_each_is_named(next_night, left):
    next_night({"a/steady": right, "a/gone": right, "a/vanished": right})
    code, terminal, summary = next_night({left: right})
    assert code == 1
    for name in ("a/gone", "a/vanished"):
        assert name in terminal.partition("lost since the night before")[2]
        assert name in summary.partition("## Lost")[2]
    assert next_night({left: right})[0] == 0


def test_an_unjudged_cell_is_red_under_require_on_every_night(next_night, tmp_path):
    cases = {"a/steady": right, "a/blank": zeros}
    assert next_night(cases)[0] == 0
    code, terminal, summary = next_night(cases, "--require")
    assert code == 1
    assert "a/blank  (inconclusive)" in terminal
    assert "a/blank" in summary.partition("## Required, and not judged (1 cell)")[2]
    files = [tmp_path / f"night{number}/site/junit.xml" for number in (0, 1)]
    assert [ElementTree.parse(file).getroot().get("failures") for file in files] == ["0", "1"]


def test_an_unjudged_cell_fails_a_merge_under_require(tmp_path, capsys):
    write_run(tmp_path / "shard", {"a/steady": right, "a/blank": zeros})
    merge = ["merge", str(tmp_path / "shard"), f"--out={tmp_path / 'merged'}"]
    assert main(merge) == 0
    assert main([*merge, "--require"]) == 1
    assert "--require was given\n     numpy/eager  a/blank" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("switches", "fields", "failures"),
    [([], {"flaky": True}, "1"), (["require"], {}, "1"), (["require"], {"recorded": True}, "0")],
)
def test_junit_fails_a_flaky_cell_and_a_required_one(tmp_path, switches, fields, failures):
    run = write_run(tmp_path, {"a/blank": zeros}, switches=switches)
    run.write_results([replace(result, **fields) for result in run.read_results()])
    assert ElementTree.fromstring(junit(overview([run], Ledger()))).get("failures") == failures


def test_a_known_cell_that_goes_wrong_in_another_way_is_a_regression_in_the_report(tmp_path):
    ledger = Ledger([entry(EAGER, "wrong_value")])
    old = write_run(tmp_path / "old", {"family/layer": wrong}, ledger)
    new = write_run(tmp_path / "new", {"family/layer": lambda sizes: -right(sizes)}, ledger)
    found = overview([old, new], ledger)
    assert [cause.cells for cause in found.regressions] == [{("family/layer", EAGER)}]
    assert night.is_red(found) and not night.is_red(overview([old, old], ledger))
    root = ElementTree.fromstring(junit(found))
    assert root.get("failures") == "1"
    assert "skipped" not in root.attrib and root[0].get("skipped") == "0"


def test_a_night_that_judged_nothing_shows_the_last_results_and_hands_them_on(next_night, tmp_path):
    next_night({"a/moody": right})
    code, _, summary = next_night({"a/moody": zeros})
    assert code == 1 and "Nothing was judged" in summary
    assert "Tonight has no results" in (tmp_path / "night1/site/index.html").read_text()
    assert "1 regression in 1 cell" in next_night({"a/moody": error})[1]


def test_a_night_that_judged_nothing_does_not_replace_an_earlier_one(tmp_path):
    flags = ["--backend=numpy", f"--collect={tmp_path / 'shard'}", f"--out={tmp_path / 'night'}"]
    write_run(tmp_path / "shard", {"a/moody": right})
    assert main(["night", *flags]) == 0
    page = (tmp_path / "night/site/index.html").read_text()
    write_run(tmp_path / "shard", {"a/moody": zeros})
    assert main(["night", *flags]) == 2
    assert (tmp_path / "night/site/index.html").read_text() == page


def test_a_shard_with_another_release_of_a_package_is_left_out(tmp_path, capsys):
    for index, jax in enumerate(["0.2", "0.1", "0.1"], start=1):
        header = {"shard": (index, 3), "versions": {"keras": "3.16.0", "jax": jax}}
        write_run(tmp_path / f"shards/part{index}", {f"a/case{index}": right}, **header)
    flags = ["--backend=numpy", f"--collect={tmp_path / 'shards'}", f"--out={tmp_path / 'night'}"]
    assert main(["night", *flags]) == 1
    assert "part1 is left out: it ran with jax 0.2" in capsys.readouterr().out
    assert "2 cells: 2 pass" in (tmp_path / "night/site/summary.md").read_text()
