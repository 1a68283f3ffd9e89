"""What an earlier release wrote must still open, whole."""

import json
import shutil
from dataclasses import replace

import pytest
from command_line import ROOT, cli, results

from conformance.cases.grid import Kind
from conformance.judge.stored_runs import judge_again
from conformance.ledger import files as ledger_files
from conformance.ledger.entries import Ledger
from conformance.records.observation import Extras
from conformance.records.run_folder import Store
from conformance.records.verdicts import Finding, Result
from conformance.report import outcomes
from conformance.user_model.exporting.destination import Destination
from conformance.user_model.profile import read_profile


@pytest.fixture
def released(tmp_path):
    """A copy of what commit 9c76e2e wrote. The check run names its model relative to it."""
    return shutil.copytree(ROOT / "tests/data/released-9c76e2e", tmp_path / "released")


def as_read(run):
    """All that a person reads of each cell."""
    return {
        cell: (r["verdict"], r["passes"], [(f["detail"], f["against"]) for f in r["findings"]])
        for cell, r in results(run).items()
    }


def test_a_run_of_the_first_release_can_be_merged_compared_and_reported(tmp_path):
    old = shutil.copytree(ROOT / "tests/data/run-format-1", tmp_path / "old")
    assert cli("merge", old, "--out", tmp_path / "new").returncode == 0
    then, now = (
        {c: (r["verdict"], r["known"]) for c, r in results(run).items()}
        for run in (old, tmp_path / "new")
    )
    assert then == now
    assert ("wrong_value", "traced-same-padding") in now.values()
    assert cli("diff", old, tmp_path / "new").returncode == 0
    assert cli("report", old, "--out", tmp_path / "site").returncode == 0


def test_a_released_run_is_judged_again_in_the_same_words(released):
    assert cli("merge", "run", "--out=merged", cwd=released).returncode == 0
    assert as_read(released / "merged") == as_read(released / "run")
    assert cli("diff", "run", "merged", cwd=released).returncode == 0


@pytest.mark.parametrize(("run", "case"), [("run", "ops/kaiser"), ("check", "model/whole")])
def test_a_released_run_and_a_released_check_are_reported(released, run, case):
    assert cli("report", run, "--out=site", cwd=released).returncode == 0
    assert case in (released / "site/junit.xml").read_text()


def test_released_cases_regain_their_kind_and_findings_their_check(released):
    store = Store.open(released / "run")
    assert store.cases()["ops/kaiser"].kind is Kind.OP
    assert store.cases()["pooling/max_pooling1d"].kind is Kind.MODEL
    assert all(store.get(case, runner) for case, runner in store.cells())
    assert {
        (f.verdict, f.check, f.references) for r in store.read_results() for f in r.findings
    } == {
        ("wrong_value", "outputs", ("torch/eager",)),
        ("wrong_shape", "outputs", ("torch/eager",)),
        ("error", "runs", ()),
        ("inconclusive", "evidence", ()),
    }


def test_a_released_ledger_explains_every_failure_of_the_run_that_it_was_proposed_for(released):
    ledger, store = ledger_files.load([released / "ledger.toml"]), Store.open(released / "run")
    causes = {
        ledger.explain(store.cases()[result.case], result.runner, finding)
        for result in store.read_results()
        for finding in result.failures
    }
    assert causes == {entry.id for entry in ledger.entries}
    assert len(causes) == 4


def test_a_released_night_gives_its_shards_and_hands_on_its_trend(released):
    flags = ["--backend=numpy", "--collect=night/shards", "--before=night", "--out=tonight"]
    done = cli("night", *flags, cwd=released)
    assert (done.returncode, "The night is green" in done.stdout) == (0, True), done.stdout
    assert as_read(released / "tonight/run") == as_read(released / "night/run")
    then, now = (
        json.loads((released / n / "night.json").read_text()) for n in ("night", "tonight")
    )
    assert now["trend"][0] == then["trend"][0]


@pytest.mark.slow
def test_a_released_check_gives_a_repro_of_the_layer_that_it_blamed(released):
    flags = ["--runner=torch/onnx", "--run=check", "--shrink=0", "--jobs=1", "--out=again"]
    done = cli("repro", "model/whole", *flags, cwd=released)
    assert done.returncode == 0, done.stderr
    script = (released / "again/repro.py").read_text()
    assert script.count("layers.") == script.count("layers.Conv2D(") == 1


@pytest.fixture
def second(tmp_path):
    """A copy of what commit 21e8089 wrote."""
    return shutil.copytree(ROOT / "tests/data/released-21e8089", tmp_path / "released")


def test_the_second_releases_run_check_and_night_open(second):
    assert cli("merge", "run", "--out=merged", cwd=second).returncode == 0
    assert as_read(second / "merged") == as_read(second / "run")
    assert cli("report", "check", "--out=site", cwd=second).returncode == 0
    assert read_profile(second / "check/model").sizes[0]["steps"] == 5
    flags = ["--backend=numpy", "--collect=night/shards", "--before=night", "--out=tonight"]
    assert "The night is green" in cli("night", *flags, cwd=second).stdout


def test_its_record_still_holds_its_run(second):
    ledger, store = ledger_files.load([second / "ledger.toml"]), Store.open(second / "run")
    assert [r.recorded for r in judge_again(store, ledger) if r.known == "mine"] == [True]


def test_its_export_may_be_replaced(second):
    (second / "tiny.onnx.json").touch()  # A checkout keeps no times.
    assert Destination(second / "tiny.onnx", "onnx", []).file.exists()


def test_a_missing_rank_that_was_stored_as_a_false_claim_is_no_wrong_result(released):
    store = Store.open(released / "run")
    case, runner = cell = next(
        (r.case, r.runner) for r in store.read_results() if r.path == "onnx" and r.passes
    )
    seen, claim = store.get(*cell), "an output of If has no rank"
    store.add(replace(seen, calls=[replace(c, extras=Extras([claim])) for c in seen.calls]))
    finding = Finding("wrong_inference", claim, against="the artifact's graph")
    line = Result(case, (), runner, "torch", "onnx", "wrong_inference", findings=[finding])
    store.write_results(line if (r.case, r.runner) == cell else r for r in store.read_results())
    store = Store.open(released / "run")
    for found in (store.read_results(), judge_again(store, Ledger())):
        gaps = [f for result in found for f in result.findings if f.detail == claim]
        assert {outcomes.of_finding(each) for each in gaps} == {"undeclared"}
