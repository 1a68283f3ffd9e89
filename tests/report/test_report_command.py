"""What `report` says of several runs, and of a ledger that the runs did not have."""

import shutil

import pytest
from command_line import ROOT
from fake_observations import raises, right, seen, wrong
from fake_runs import write_run, zeros

from conformance.cli.main import main

TORCH, JAX = ("a/layer", "torch/eager"), ("a/layer", "jax/eager")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("cell", "header", "message"),
    [
        (JAX, {"version": "3.15.0"}, "the other of Keras 3.15.0"),
        (JAX, {"keras": "/src/keras"}, "Keras 3.16.0 from /src/keras"),
        (JAX, {"seed": 1}, "seed 1"),
        (TORCH, {"seed": 1}, "different seeds (0 and 1)"),
    ],
)
def test_runs_that_do_not_belong_together_are_refused(tmp_path, capsys, cell, header, message):
    write_run(tmp_path / "one", {TORCH: right})
    write_run(tmp_path / "other", {cell: right}, **header)
    assert main(["report", "one", "other", "--out=site"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "site").exists()


def test_the_page_and_the_summary_say_what_diff_says(tmp_path, capsys):
    days = {
        "a/broken": (right, wrong),
        "a/mended": (wrong, right),
        "a/blank": (right, zeros),
        "a/changed": (raises("no"), zeros),
        "a/moved": (right, seen("torch/eager", wrong, wrong, "a/moved")),
        "a/added": (None, right),
        "a/lost": (right, None),
    }
    for day, name in enumerate(["old", "new"]):
        cells = {(case, "torch/eager"): gives[day] for case, gives in days.items() if gives[day]}
        write_run(tmp_path / name, cells)
    assert main(["diff", "old", "new"]) == 1
    totals = capsys.readouterr().out.splitlines()[-1]
    assert "0" not in totals
    assert main(["report", "old", "new", "--out=site"]) == 0
    summary = (tmp_path / "site/summary.md").read_text()
    assert totals in summary and totals in (tmp_path / "site/index.html").read_text()
    assert all(case in summary for case in days)


@pytest.mark.parametrize("name", ["run", "check"])
def test_a_ledger_that_is_given_is_applied(tmp_path, capsys, name):
    if name == "check":
        shutil.copytree(ROOT / "tests/data/released-9c76e2e/check", name)
    else:
        write_run(tmp_path / name, {TORCH: wrong})
    assert main(["known", "propose", name]) == 0
    (tmp_path / "mine.toml").write_text(capsys.readouterr().out)
    assert main(["report", name, "--out=plain"]) == 0
    assert main(["report", name, "--known=mine.toml", "--out=known"]) == 0
    plain, known = ((tmp_path / site / "summary.md").read_text() for site in ("plain", "known"))
    assert "Not in the ledger" in plain and "Not in the ledger" not in known
    pages = ((tmp_path / site / "index.html").read_text() for site in ("plain", "known"))
    assert [r"Blame\t" in page for page in pages] == [name == "check"] * 2
