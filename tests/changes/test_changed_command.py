"""`run --changed` on a git checkout of the installed Keras."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import pytest
from command_line import cli, refused, results

pytestmark = pytest.mark.slow
NUMPY = ("--backend=numpy", "--path=eager", "--jobs=1")
REPEAT = "keras/src/layers/reshaping/repeat_vector.py"


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, "-C", folder, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def committed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    installed = Path(importlib.util.find_spec("keras").origin).parent
    shutil.copytree(installed, folder / "keras", ignore=shutil.ignore_patterns("__pycache__"))
    for command in (["init"], ["add", "."], ["commit", "-m", "Base"]):
        git(folder, *command)
    return folder


@pytest.fixture
def checkout(committed):
    yield committed
    git(committed, "checkout", ".")


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_regression_is_red_names_its_function_and_leaves_the_checkout_alone(checkout, tmp_path):
    edit(checkout / REPEAT, "repeat(reshaped, self.n", "repeat(reshaped * 2, self.n")
    edit(
        checkout / REPEAT,
        "    def call(",
        "    def spare(self):\n        return 1\n\n    def call(",
    )
    state = (
        git(checkout, "status", "--porcelain", "--ignored"),
        (checkout / ".git/index").read_bytes(),
    )
    flags = ["--keras", checkout, "--changed=HEAD", "--summary", tmp_path / "summary.md"]
    done = cli("run", *NUMPY, *flags, "--exit-first", "--out", tmp_path / "run")
    assert done.returncode == 1, done.stdout + done.stderr
    assert "REGRESSION  wrong_value  numpy/eager  reshaping/repeat_vector" in done.stdout
    assert done.stdout.split("look at")[1].split("\n")[0].endswith("RepeatVector.call")
    assert "RepeatVector.spare" in done.stdout.partition("NOT EXECUTED")[2]
    # The layer's own cells come first. The smoke cases follow, since no map knows `spare`.
    own = ["RepeatVector" in line["layers"] for line in results(tmp_path / "run").values()]
    assert own[0] and own == sorted(own, reverse=True) and len(own) < 100
    assert (tmp_path / "summary.md").read_text().startswith("# Keras conformance: red")
    assert (checkout / ".git/index").read_bytes() == state[1]
    assert git(checkout, "status", "--porcelain", "--ignored") == state[0]


def test_a_changed_comment_is_green_and_runs_nothing(checkout, tmp_path):
    edit(checkout / REPEAT, "Repeats the input", "Repeats its input")
    done = cli("run", *NUMPY, "--keras", checkout, "--changed=HEAD", "--out", tmp_path / "run")
    assert done.returncode == 0 and "Ran 0 cells" in done.stdout


def test_bad_input_gets_one_message(checkout, tmp_path):
    def message(base, keras=checkout):
        return refused("run", *NUMPY, "--keras", keras, f"--changed={base}", cwd=tmp_path)

    assert "no such ref" in message("nonesuch")
    assert "no such ref" in message("--output=x")
    assert "No Python file" in message("HEAD")
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain/keras").symlink_to(checkout / "keras")
    assert "not a git checkout" in message("HEAD", tmp_path / "plain")
    assert "needs --changed" in refused("run", "--minutes=1")
    edit(checkout / REPEAT, "class RepeatVector(Layer)", "class RepeatVector(Layr)")
    assert "does not import on numpy" in message("HEAD")
    assert not (tmp_path / "conformance-runs").exists()
