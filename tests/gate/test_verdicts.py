"""`run --changed` on a checkout: each kind of verdict."""

import json
import subprocess
import sys

import pytest
from command_line import cli, refused, results

from conformance.ledger import files as ledger_files

pytestmark = pytest.mark.slow
REPEAT, OPS = "src/layers/reshaping/repeat_vector.py", "src/backend/numpy/ops/numpy.py"
CELLS = "--path=shapes"  # Neighbours go with `eager`.


def test_a_regression_is_red_and_can_be_accepted_for_that_change_alone(checkout, tmp_path):
    checkout.edit(REPEAT, "input_shape[0], self.n,", "input_shape[0], self.n + 1,")
    checkout.edit(
        REPEAT, "    def call(", "    def spare(self):\n        return 1\n\n    def call("
    )
    index = checkout.folder / ".git/index"
    state = checkout.git("status", "--porcelain", "--ignored"), index.read_bytes()
    flags = [tmp_path / "run", "reshaping/repeat_vector", CELLS]
    done = checkout.judge(*flags, "--summary", tmp_path / "summary.md")
    assert done.returncode == 1, done.stdout + done.stderr
    assert "REGRESSION  wrong_inference  numpy/shapes  reshaping/repeat_vector" in done.stdout
    assert done.stdout.split("look at")[1].split("\n")[0].endswith("compute_output_shape")
    assert "compute_output_shape" in done.stdout.partition("\nJUDGED")[2].partition("\n")[0]
    assert "RepeatVector.spare" in done.stdout.partition("NOT EXECUTED")[2]
    assert (tmp_path / "summary.md").read_text().startswith("# Keras conformance: red")
    assert state == (checkout.git("status", "--porcelain", "--ignored"), index.read_bytes())

    (known := tmp_path / "known.toml").write_text(
        done.stdout.partition("--known:")[2].partition("\nRed")[0]
    )
    checkout.edit(REPEAT, "    def spare(", "    # A comment keeps the digest.\n    def spare(")
    accepted = checkout.judge(*flags, "--known", known)
    assert accepted.returncode == 0 and "Accepted: 1" in accepted.stdout, accepted.stdout
    checkout.edit(REPEAT, "self.n + 1", "self.n + 2")
    assert checkout.judge(*flags, "--known", known).returncode == 1


def test_the_base_is_the_merge_base_and_a_comment_runs_nothing(checkout, tmp_path):
    checkout.edit(REPEAT, "repeat(reshaped, self.n", "repeat(reshaped * 2, self.n")
    checkout.git("commit", "--all", "-m", "What the other branch has done since")
    ahead = checkout.git("rev-parse", "HEAD").strip()
    checkout.git("checkout", "--detach", "start")
    checkout.edit(REPEAT, "Repeats the input", "Repeats its input")
    done = checkout.judge(tmp_path / "run", base=ahead)
    assert done.returncode == 0 and "Green. Ran 0 cells" in done.stdout


def test_a_run_that_is_out_of_time_is_incomplete(checkout, tmp_path):
    checkout.edit(REPEAT, "repeat(reshaped, self.n", "repeat(reshaped * 2, self.n")
    done = checkout.judge(tmp_path / "run", "reshaping/repeat_vector", "--minutes=0.01")
    assert done.returncode == 4 and "Incomplete." in done.stdout


def test_a_neighbour_shows_what_no_case_does_and_gives_a_repro(checkout, tmp_path):
    """A NumPy integer must work. To refuse a call that no case makes is only a change."""
    refusal = "        if n > 9:\n            raise ValueError('Too many')\n        self.n = "
    checkout.edit(REPEAT, "        self.n = ", refusal)
    checkout.edit(OPS, "def ravel(x):\n", "def ravel(x):\n    x = np.array(x, ndmin=1)[..., :]\n")
    checkout.edit(
        OPS,
        "def flip(x, axis=None):\n",
        "def flip(x, axis=None):\n    assert type(axis) is not np.int64\n",
    )
    ids = [
        "ops/flip[axis=1]~axis:numpy",
        "reshaping/repeat_vector~n=10",
        "ops/ravel~x:nan",
    ]
    done = checkout.judge(tmp_path / "run", *ids)
    assert done.returncode == 1, done.stdout + done.stderr
    assert f"REGRESSION  raises  numpy/eager  {ids[0]}" in done.stdout
    lines = map(json.loads, (tmp_path / "run/neighbours.jsonl").read_text().splitlines())
    assert {line["id"]: line["verdict"] for line in lines} == {
        ids[0]: "regression",
        ids[1]: "change",
    }

    flags = ["--runner=numpy/eager", "--run", tmp_path / "run", "--out", tmp_path / "repro"]
    assert cli("repro", ids[0], *flags).returncode == 0
    script = tmp_path / "repro/repro.py"
    assert "np.int64(1)" in script.read_text() and "conformance" not in script.read_text()
    assert subprocess.run([sys.executable, script], capture_output=True).returncode == 0


def test_another_error_for_a_call_that_raises_anyway_counts_only_if_its_raise_is_changed(
    checkout, tmp_path
):
    checkout.edit(REPEAT, 'validate_int("n", n,', 'validate_int("n", n + 0,')
    refusal = (
        "def flip(x, axis=None):\n    if axis == 9:\n        raise ValueError('No such axis')\n"
    )
    checkout.edit(OPS, "def flip(x, axis=None):\n", refusal)
    ids = ["ops/flip~axis=9", "reshaping/repeat_vector~n=None"]
    done = checkout.judge(tmp_path / "run", *ids)
    assert f"CHANGED  refusal  numpy/eager  {ids[0]}" in done.stdout, done.stdout
    assert ids[1] not in done.stdout and done.returncode == 0


def test_the_search_finds_a_branch_that_only_an_edit_reaches(checkout, tmp_path):
    branch = "def flip(x, axis=None):\n    if np.asarray(x).dtype == 'int16':\n        return x\n"
    checkout.edit(OPS, "def flip(x, axis=None):\n", branch)
    done = checkout.judge(tmp_path / "run", "ops/flip", "--path=eager", "--exit-first")
    assert done.returncode == 1 and "ops/flip~x:int16" in done.stdout, done.stdout
    assert all(line["verdict"] == "pass" for line in results(tmp_path / "run").values())


def test_a_new_layer_is_checked_with_no_case(checkout, tmp_path):
    layer = (
        '@keras_export("keras.layers.Twice")\nclass Twice(Layer):\n'
        "    def call(self, inputs):\n        return backend.ops.numpy.hstack([inputs] * 2)\n\n"
        "    def compute_output_shape(self, input_shape):\n        return input_shape\n\n\n"
    )
    checkout.edit(REPEAT, "@keras_export(", f"{layer}@keras_export(")
    exported = "from keras.src.layers.reshaping.repeat_vector import Twice\nfrom keras"
    checkout.edit("layers/__init__.py", "from keras", exported)
    done = checkout.judge(tmp_path / "run", CELLS, "--exit-first")
    assert "REGRESSION  wrong_inference  numpy/shapes  new_code/twice_1" in done.stdout, done.stdout
    assert "keras.layers.Twice()" in (tmp_path / "run/new_code/twice.py").read_text()


def test_a_new_layer_that_needs_another_is_made_as_in_its_docstring(checkout, tmp_path):
    layer = (
        '@keras_export("keras.layers.Around")\nclass Around(Layer):\n'
        '    """Example:\n\n    >>> keras.layers.Around(keras.layers.Dropout(0.5))\n    """\n\n'
        "    def __init__(self, layer, **kwargs):\n        super().__init__(**kwargs)\n"
        "        self.layer, self.rate = layer, layer.rate\n\n"
        "    def call(self, inputs, training=True):\n"
        "        return self.layer(inputs, training=training)\n\n\n"
    )
    checkout.edit(REPEAT, "@keras_export(", f"{layer}@keras_export(")
    exported = "from keras.src.layers.reshaping.repeat_vector import Around\nfrom keras"
    checkout.edit("layers/__init__.py", "from keras", exported)
    done = checkout.judge(tmp_path / "run", CELLS, "--tier=smoke")
    assert done.returncode == 0 and "NOT EXECUTED" not in done.stdout, done.stdout
    assert "new_code/around_1@training" in (tmp_path / "run/results.jsonl").read_text()


def test_bad_input_gets_one_message(checkout, tmp_path):
    def message(base, *more, keras=checkout.folder):
        flags = ["--backend=numpy", "--keras", keras, f"--changed={base}"]
        return refused("run", *flags, *more, cwd=tmp_path)

    assert "no such ref" in message("nonesuch")
    assert "no such ref" in message("--output=x")
    assert "No Python file" in message("HEAD")
    assert "either the ids" in message("HEAD", "ops/flip~x:nan", "ops/*")
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain/keras").symlink_to(checkout.folder / "keras")
    assert "not a git checkout" in message("HEAD", keras=tmp_path / "plain")
    assert "needs --changed" in refused("run", "--minutes=1")
    checkout.edit(REPEAT, "class RepeatVector(Layer)", "class RepeatVector(Layr)")
    assert "does not import on numpy" in message("HEAD")
    assert not (tmp_path / "conformance-runs").exists()


def test_a_fix_names_its_entry_and_is_no_failure(checkout, tmp_path):
    entry, cell = "rescaling-offset-channels-first", ["--backend=numpy", "--path=eager"]
    example = ledger_files.load(ledger_files.BUILT_IN).entry(entry).example
    assert cli("run", example, *cell, "--no-known", "--out", tmp_path / "all").returncode == 1
    assert entry in cli("known", "propose", tmp_path / "all").stderr
    last = "        return self.backend.ops.cast(inputs, dtype) * scale + offset"
    mend = (
        '        is_images = len(getattr(inputs, "shape", ())) == 4\n'
        '        if is_images and offset.ndim and config.image_data_format() == "channels_first":\n'
        "            offset = offset[:, None, None]\n"
    )
    checkout.edit("src/layers/preprocessing/rescaling.py", last, mend + last)
    done = checkout.judge(tmp_path / "run", example, "--path=eager")
    assert entry in done.stdout.partition("FIXED")[2] and done.returncode != 1, done.stdout
    done = cli("known", "verify", entry, "--keras", checkout.folder)
    assert done.stdout.startswith(f"FIXED    {entry}") and done.returncode == 0, done.stdout
