"""`--keras` and `diff`, on real releases."""

import json
import shutil

import pytest
from command_line import cli, refused

pytestmark = pytest.mark.slow

POOLING = ["pooling/average_pooling*", "--backend", "torch", "--path", "eager", "--no-confirm"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for version in ("3.16.0", "3.15.0"):
        cli("run", *POOLING, "--keras", version, "--out", folder / version)
    return folder / "3.16.0", folder / "3.15.0"


def test_the_pooling_fault_of_3_15_is_one_regression(runs):
    done = cli("diff", *runs)
    assert done.returncode == 1
    assert "keras  3.16.0 -> 3.15.0" in done.stdout
    assert done.stdout.count("REGRESSION") == 1
    assert "padding is same" in done.stdout


def test_the_other_way_round_it_is_a_fix(runs):
    done = cli("diff", *runs[::-1])
    assert done.returncode == 0
    assert done.stdout.count("FIXED") == 1


@pytest.mark.parametrize(
    ("change", "message"), [({"seed": 5}, "different seeds"), ({"complete": False}, "cut short")]
)
def test_runs_that_cannot_be_compared_are_refused(runs, tmp_path, change, message):
    copy = shutil.copytree(runs[0], tmp_path / "copy")
    header = json.loads((copy / "run.json").read_text())
    (copy / "run.json").write_text(json.dumps(header | change))
    assert message in refused("diff", runs[0], copy)


def test_a_change_that_moves_all_backends_together_shows_in_a_diff(tmp_path):
    (tmp_path / "mine").mkdir()
    for name, slope in (("old", 0.1), ("new", 0.25)):
        (tmp_path / "mine" / "leaky.py").write_text(
            "from keras import layers\nfrom conformance import Tensor, case\n"
            f"@case(x=Tensor('batch', 9))\ndef leaky(x):\n    return layers.LeakyReLU({slope})(x)\n"
        )
        done = cli(
            "run",
            "mine/leaky",
            "--cases=mine",
            "--backend=numpy",
            "--path=eager",
            "--out",
            name,
            cwd=tmp_path,
        )
        assert done.returncode == 0
    assert "MOVED  mine/leaky" in cli("diff", "old", "new", cwd=tmp_path).stdout
