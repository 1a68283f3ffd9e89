"""Runs that once exited 0 with a fault in them."""

import json
import os

import pytest
from command_line import case_folder, cli, refused, results

pytestmark = pytest.mark.slow
NUMPY = ("--backend=numpy", "--path=eager", "--jobs=1")
CASES = """
import os

FACTORS = {}


class Scale(layers.Layer):
    def __init__(self, factor):
        super().__init__()
        self.factor = FACTORS.setdefault(factor % 2, factor)

    def call(self, x):
        return x * self.factor


@case(x=Tensor("batch", 3), vary={"factor": [1, 2, 3]}, formula=lambda x, factor: x * factor)
def cached(x, factor):
    return Scale(factor)(x)


@case(x=Tensor("batch", 3), vary={"step": [1, 2]}, formula=lambda x, step: x + step)
def shifted(x, step):
    return x + (step + float(os.environ.get(f"ERROR_{step}", 0)))


@case(x=Tensor("batch", 3), formula=lambda x: x * 0)
def silent(x):
    return x * 0
"""


def test_a_stale_cache_is_red_and_names_the_cell_that_filled_it(tmp_path):
    ids = ["mine/cached", "mine/cached[factor=2]", "mine/cached[factor=3]"]
    done = cli(
        "run", *ids, *NUMPY, "--cases", case_folder(tmp_path, CASES), "--out", tmp_path / "r"
    )
    assert done.returncode == 1 and "only after mine/cached\n" in done.stdout
    assert results(tmp_path / "r")[ids[2], "numpy/eager"]["needs"] == [[ids[0], "numpy/eager"]]


def test_a_user_accepts_a_failure_and_is_told_when_it_changes(tmp_path):
    cases, ledger, out = case_folder(tmp_path, CASES), tmp_path / "mine.toml", tmp_path / "run"

    ids = ["mine/shifted", "mine/shifted[step=2]", "mine/silent"]

    def run(*flags, error):
        chosen = [*ids, *NUMPY, "--cases", cases, "--out", out, "--require", "--no-confirm"]
        return cli("run", *chosen, *flags, env=os.environ | {"ERROR_1": error})

    assert "NOT JUDGED  numpy/eager  mine/silent" in run(error="0.5").stdout
    ledger.write_text(cli("known", "propose", out).stdout)
    assert "--known" in refused("known", "record", out)
    assert cli("known", "record", out, "--known", ledger).returncode == 0
    elsewhere = run("--known", ledger, "--seed=1", error="0.5")
    assert elsewhere.returncode == 0 and "looser match  1 cell" in elsewhere.stdout
    changed = run("--known", ledger, error="0.25")
    assert changed.returncode == 1 and "used to be wrong with other values" in changed.stdout
    assert (
        cli(*changed.stdout.splitlines()[-1].split("keras-conformance ")[1].split()).returncode == 0
    )
    assert cli("merge", out, "--known", ledger, "--out", tmp_path / "again").returncode == 0

    ledger.write_text(ledger.read_text().replace("step ==", "stpe =="))
    assert "'stpe'" in refused("run", *ids, *NUMPY, "--cases", cases, "--known", ledger)


def test_a_run_that_was_cut_short_keeps_its_flags_and_has_no_list_of_failures(tmp_path):
    out = tmp_path / "run"
    assert cli("run", "ops/sobel_edges", *NUMPY, "--no-known", "--out", out).returncode == 1
    header = json.loads((out / "run.json").read_text())
    (out / "run.json").write_text(json.dumps(header | {"complete": False}))
    assert "cut short" in refused("run", "--failed", out)
    assert cli("run", "--resume", "--out", out).returncode == 1


def test_a_random_layer_that_never_acts_is_red(tmp_path):
    source = """
    @case(x=Tensor("batch", 30), vary={"rate": [0.5, 0.0]}, training=True, random=True)
    def noise(x, rate):
        return layers.Dropout(rate, seed=1)(x)
    """
    ids = ["mine/noise@training", "mine/noise[rate=0.0]@training"]
    cli("run", *ids, *NUMPY, "--cases", case_folder(tmp_path, source), "--out", tmp_path / "r")
    found = results(tmp_path / "r")
    assert [found[each, "numpy/eager"]["verdict"] for each in ids] == ["pass", "wrong_value"]


def test_failed_runs_the_cells_that_require_found_unjudged(tmp_path):
    flags = [*NUMPY, "--require", "--cases", case_folder(tmp_path, CASES)]
    assert (
        cli("run", "mine/silent", "mine/shifted", *flags, "--out", tmp_path / "r").returncode == 1
    )
    assert cli("run", "--failed", tmp_path / "r", *flags, "--out", tmp_path / "s").returncode == 1
    assert list(results(tmp_path / "s")) == [("mine/silent", "numpy/eager")]
