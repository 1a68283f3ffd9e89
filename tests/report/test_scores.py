"""The conformance scores, and what cannot raise them."""

from dataclasses import replace

import pytest
from fake_observations import info, right, wrong
from fake_runs import write_run

from conformance.cases.grid import Kind
from conformance.cli.main import main
from conformance.records.run_folder import Header
from conformance.records.verdicts import Finding, Result
from conformance.report.scores import Score, scores, shared_paths

HEADER = Header(0, {"keras": "3.16.0"}, "", "", complete=True)


def cell(case, verdict="pass", runner="torch/onnx", layers=None, built_in=True, **fields):
    stem = case.partition("/")[2].partition("[")[0]
    layers = (stem.partition("_")[0].capitalize(),) if layers is None else layers
    findings = [Finding(verdict, "no", known=fields.get("known"))] * (verdict != "pass")
    backend, _, path = runner.partition("[")[0].partition("/")
    kind = Kind.OP if case.startswith("ops/") else Kind.MODEL
    result = Result(case, layers, runner, backend, path, verdict, findings=findings, **fields)
    return info(case, kind=kind, built_in=built_in), result


def scored(*cells, header=HEADER):
    return scores([result for _, result in cells], {case.id: case for case, _ in cells}, [header])


RIGHT = [cell("core/dense"), cell("ops/sum", layers=()), cell("pooling/pool")]
WRONG = cell("pooling/pool[size=2]", "wrong_value")


@pytest.mark.parametrize(
    "added",
    [
        cell("core/dense[units=2]"),
        cell("pooling/pool[size=3]"),
        cell("core/dense_again"),
        cell("models/dense"),
        cell("mine/own", built_in=False),
        cell("core/other", runner="torch/onnx[opset=17]"),
    ],
)
def test_a_case_that_passes_does_not_raise_a_score(added):
    assert scored(*RIGHT, WRONG, added).quotable == {"torch/onnx": Score(2, 3, 1)}


@pytest.mark.parametrize(
    "other",
    [
        cell("pooling/pool[size=2]", "wrong_value", known="a-cause", recorded=True),
        cell("pooling/pool[size=2]", "unsupported"),
        cell("pooling/pool[size=2]", "inconclusive", recorded=True),
        cell("pooling/pool[size=2]", "crash", layers=()),
        cell("pooling/pool[size=2]", copies="torch/eager"),
    ],
)
def test_a_failure_that_is_recorded_refused_or_not_judged_still_counts(other):
    assert scored(*RIGHT, other).quotable["torch/onnx"].percent == "66.6%"


def test_a_layer_that_never_builds_stays_in_the_count():
    found = scored(*RIGHT[:2], cell("pooling/pool", "error", layers=()))
    assert found.quotable["torch/onnx"].percent == "66.6%"


def test_a_backend_is_scored_on_all_the_paths_that_every_backend_has():
    cells = [cell(c, runner=f"jax/{p}") for c in ("a/one", "a/two") for p in shared_paths()]
    cells += [cell("a/one[x=1]", "error", "jax/shapes"), cell("a/two", "error", "jax/train")]
    assert scored(*cells).quotable == {"jax": Score(1, 2, 0)}
    assert scored(*(each for each in cells if each[1].path != "shapes")).quotable == {}


@pytest.mark.parametrize(
    "narrowed",
    [
        {"patterns": ["core/*"]},
        {"layers": ["Dense"]},
        {"shard": (1, 2)},
        {"changed": "main"},
        {"is_rerun": True},
        {"complete": False},
        {"case_folders": ["mine"]},
    ],
)
def test_only_a_whole_tier_has_scores_to_quote(narrowed):
    assert scored(*RIGHT, header=replace(HEADER, **narrowed)).quotable == {}


def test_the_terminal_and_the_summary_give_one_score_and_one_count_of_passes(tmp_path, capsys):
    gives = {"a/one": right, "a/two": wrong}
    cells = {(case, f"torch/{p}"): gives[case] for case in gives for p in ("eager", "onnx")}
    write_run(tmp_path / "run", cells)
    assert main(["merge", str(tmp_path / "run"), f"--out={tmp_path / 'merged'}"]) == 1
    said = capsys.readouterr().out
    assert "torch/onnx  50% (1 of 2; 1 silently wrong)" in said
    assert "4 cells: 2 pass" in said and "1 copy a wrong eager" in said
    assert main(["report", str(tmp_path / "merged"), f"--out={tmp_path / 'site'}"]) == 0
    summary = (tmp_path / "site/summary.md").read_text()
    assert "| `torch/onnx` | 50% | 1 | 2 | 1 |" in summary
    assert "4 cells: 2 pass" in summary and "| `torch/onnx` | 1 | 1 | 0 | 0 | 0 |" in summary
