"""Shards, merging, resuming and running failures again must not change a verdict."""

import json
import shutil
import sqlite3
import subprocess
import time

import pytest
from command_line import COMMAND, case_folder, cli, refused, results

pytestmark = pytest.mark.slow

CASES = """
import time

class Slow(layers.Layer):
    def call(self, x):
        time.sleep(0.02)
        return x

@case(x=Tensor("batch", 3), vary={"factor": [2, 3, 5]}, formula=lambda x, factor: x * (factor % 4))
def scaled(x, factor):
    return Slow()(x) * factor
"""


def verdicts(run):
    return {cell: (line["verdict"], line["findings"]) for cell, line in results(run).items()}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    case_folder(folder, CASES)
    assert cli(*RUN, "--out=whole", cwd=folder).returncode == 1
    for index in "123":
        cli(*RUN, f"--shard={index}/3", f"--out=shard{index}", cwd=folder)
    return folder


RUN = ("run", "--cases=mine", "--backend=numpy")


def test_three_merged_shards_give_the_verdicts_of_one_run(home):
    sizes = [len(results(home / f"shard{index}")) for index in "123"]
    assert max(sizes) - min(sizes) <= 4
    assert cli("merge", "shard3", "shard1", "shard2", "--out=merged", cwd=home).returncode == 1
    assert verdicts(home / "merged") == verdicts(home / "whole")


def test_a_missing_or_cut_shard_makes_the_merge_incomplete(home):
    assert "shard 2/3 of numpy is missing" in refused(
        "merge", "shard1", "shard3", "--out=m", cwd=home
    )
    assert "cut short" in refused("diff", "whole", "m", cwd=home)
    edited(home, "shard2", "cut", complete=False)
    assert "cut was cut short" in refused("merge", "shard1", "cut", "shard3", "--out=m", cwd=home)


def edited(home, name, copy, **changes):
    shutil.copytree(home / name, home / copy, dirs_exist_ok=True)
    header = json.loads((home / name / "run.json").read_text())
    (home / copy / "run.json").write_text(json.dumps(header | changes))


@pytest.mark.parametrize(
    "changes", [{"seed": 1}, {"code": "other"}, {"shard": [2, 4]}, {"versions": {"keras": "3.1"}}]
)
def test_shards_that_do_not_belong_together_are_refused(home, changes):
    edited(home, "shard2", "odd", **changes)
    assert "do not belong" in refused("merge", "shard1", "odd", "shard3", "--out=no", cwd=home)
    assert "same cells" in refused("merge", "shard1", "shard1", "--out=no", cwd=home)
    assert not (home / "no").exists()


def observations(run):
    with sqlite3.connect(run / "observations.sqlite") as database:
        return set(database.execute("SELECT rowid, id, runner, attempt FROM observations"))


def test_a_run_that_is_killed_and_resumed_repeats_no_cell(home):
    lines = home / "killed/results.jsonl"
    process = subprocess.Popen([*COMMAND, *RUN, "--out=killed"], cwd=home)
    while process.poll() is None and not (lines.exists() and lines.read_text().count("\n") > 5):
        time.sleep(0.01)
    process.kill()
    assert process.wait() < 0
    before = observations(home / "killed")
    assert "seed differs" in refused("run", "--resume", "--out=killed", "--seed=5", cwd=home)
    parts = json.loads((home / "killed/run.json").read_text())["code_parts"]
    edited(home, "killed", "older", code="other", code_parts=parts | {"engine": "other"})
    assert "code" in refused("run", "--resume", "--out=older", cwd=home)
    assert cli("run", "--resume", "--out=killed", cwd=home).returncode == 1
    assert before < observations(home / "killed")
    assert verdicts(home / "killed") == verdicts(home / "whole")


MENDABLE = """
from ._factors import FACTORS, MODULUS

@case(x=Tensor("batch", 3), vary={"k": FACTORS}, formula=lambda x, k: x * (k % MODULUS))
def mendable(x, k):
    return x * k
"""


def test_a_resumed_run_repeats_the_cases_that_an_edit_reaches_and_no_others(tmp_path):
    case_folder(tmp_path, CASES.replace("% 4", "% 9"))
    head = (tmp_path / "mine/things.py").read_text().partition("import time")[0]
    (tmp_path / "mine/other.py").write_text(head + MENDABLE)
    (tmp_path / "mine/_factors.py").write_text("from ._numbers import *\n")
    (numbers := tmp_path / "mine/_numbers.py").write_text("FACTORS, MODULUS = [2, 3, 5], 4\n")
    run = (*RUN, "--path=eager")
    assert cli(*run, "--out=run", cwd=tmp_path).returncode == 1
    cli(*run, "--shard=1/2", "--out=shard", cwd=tmp_path)
    before = observations(tmp_path / "run")

    numbers.write_text("FACTORS, MODULUS = [2, 5, 7], 9\n")
    assert "code" in refused("run", "--resume", "--out=shard", cwd=tmp_path)
    assert cli("run", "--resume", "--out=run", cwd=tmp_path).returncode == 0
    assert cli(*run, "--out=fresh", cwd=tmp_path).returncode == 0
    assert verdicts(tmp_path / "run") == verdicts(tmp_path / "fresh")
    assert {row for row in before if "scaled" in row[1]} < observations(tmp_path / "run")
    assert not any("mendable[k=3" in row[1] for row in observations(tmp_path / "run"))
    headers = [json.loads((tmp_path / n / "run.json").read_text()) for n in ("run", "fresh")]
    assert len({(header["code"], header["plan"]) for header in headers}) == 1


def test_only_what_failed_runs_again(home):
    assert cli("run", "--failed=whole", "--out=again", cwd=home).returncode == 1
    failed = {cell: v for cell, v in verdicts(home / "whole").items() if v[0].startswith("wrong")}
    assert verdicts(home / "again") == failed != {}


def test_a_night_that_lacks_a_shard_is_red_and_hands_on_the_last_whole_one(home):
    for index in "123":
        shutil.copytree(home / f"shard{index}", home / f"all/{index}")
    night = ("night", "--backend=numpy", "--collect=all", "--cases=mine", "--repros=0")
    whole = cli(*night, "--before=whole", "--out=first", cwd=home).stdout
    assert "0 regressions" in whole and "INCOMPLETE" not in whole
    shutil.rmtree(home / "all/2")
    assert cli(*night, "--before=first", "--out=red", cwd=home).returncode == 1
    assert "Incomplete:** shard 2/3" in (home / "red/site/summary.md").read_text()
    assert verdicts(home / "red/before") == verdicts(home / "whole")
