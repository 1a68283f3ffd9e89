"""A run folder that an earlier release wrote must still open, whole."""

import shutil

from command_line import ROOT, cli, results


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
