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
    source = home / "mine/things.py"
    source.write_text((text := source.read_text()) + "# changed\n")
    assert "code" in refused("run", "--resume", "--out=killed", cwd=home)
    source.write_text(text)
    assert cli("run", "--resume", "--out=killed", cwd=home).returncode == 1
    assert before < observations(home / "killed")
    assert verdicts(home / "killed") == verdicts(home / "whole")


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
