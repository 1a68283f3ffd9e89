import os
import subprocess
import sys

import pytest
from command_line import case_folder, cli, refused

pytestmark = pytest.mark.slow

CHAIN = """
@case(x=Tensor("batch", Dim("height", min=2), Dim("width", min=2), 3))
def chain(x):
    x = layers.Rescaling(0.5)(x)
    x = layers.Conv2D(5, 1, activation="tanh")(x)
    x = layers.BatchNormalization()(x)
    x = layers.Conv2D(4, 3, strides=2, padding="same", use_bias=False, name="a`b'''c")(x)
    x = layers.LeakyReLU()(x)
    x = layers.UpSampling2D()(x)
    x = layers.GlobalAveragePooling2D()(x)
    return layers.Dense(2)(x)
"""

FAULTY = """
FACTOR = 3

class Faulty(layers.Layer):
    def __init__(self, how, **kwargs):
        super().__init__(**kwargs)
        self.how = how

    def compute_output_shape(self, shape):
        return (shape[0], 9) if self.how == "inference" else shape

    def call(self, x):
        if self.how == "crash":
            ops.convert_to_numpy(x)
            __import__("ctypes").string_at(0)
        if self.how == "error":
            return ops.reshape(x, (7, 11))
        if self.how == "shape":
            return x[:1]
        return x * FACTOR if self.how in ("value", "property") else x

def keeps_its_size(x, output, how):
    return np.allclose(np.abs(output), np.abs(x)) if how == "property" else None

@case(
    x=Tensor("batch", 4),
    vary={"how": ["well", "value", "shape", "inference", "error", "crash", "property"]},
    formula=lambda x, how: x * FACTOR if how == "property" else x,
    properties=[keeps_its_size],
)
def faulty(x, how):
    return Faulty(how)(x)
"""


def python(*arguments, backend="torch"):
    env = os.environ | {"KERAS_BACKEND": backend, "ORT_DISABLE_TELEMETRY": "1"}
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=env)


def test_eight_layers_shrink_to_the_one_at_fault(tmp_path):
    folder, out = case_folder(tmp_path, CHAIN), tmp_path / "out"
    done = cli(
        "repro",
        "mine/chain",
        "--runner",
        "torch/onnx",
        "--cases",
        folder,
        "--out",
        out,
        "--shrink",
        600,
    )
    assert done.returncode == 0, done.stderr
    script = (out / "repro.py").read_text()
    assert [line for line in script.splitlines() if "layers." in line] == [
        'y = layers.Conv2D(4, 3, strides=2, padding="same")(inputs)'
    ]
    assert "None" in script
    assert "conformance" not in script
    assert len(script.splitlines()) < 40
    report = (out / "issue.md").read_text()
    assert script in report
    assert "`torch/eager`" in report
    assert str(tmp_path) not in report
    test = python(out / "repro_test.py")
    assert "Mismatched elements" in test.stderr
    assert "FAILED (failures=1)" in test.stderr


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return case_folder(tmp_path_factory.mktemp("faulty"), FAULTY)


def cause(how, path, verdict, extra="", when=None):
    return f"""
[[cause]]
id = "{how}-{verdict}"
title = "Planted"
fault = "keras"
example = "mine/faulty[how={how}]"
runner = "numpy/{path}"
[[cause.covers]]
cases = ["mine/faulty"]
runners = ["numpy/{path}"]
verdict = "{verdict}"
when = "{when or f"how == {how!r}"}"
{extra}
"""


def test_verify_reproduces_each_kind_of_fault_and_rejects_what_is_made_up(faulty, tmp_path):
    causes = [
        cause("value", "eager", "wrong_value", when="how in ('value', 'inference')"),
        cause("property", "eager", "wrong_value"),
        cause("shape", "eager", "wrong_shape", when="how == 'shape' and batch > 1"),
        cause("inference", "shapes", "wrong_inference"),
        cause("error", "eager", "error", 'error = "cannot reshape"'),
        cause("crash", "eager", "crash"),
        cause("well", "eager", "wrong_value"),
        cause("value", "eager", "error", 'error = "made up"'),
    ]
    (tmp_path / "known.toml").write_text("format = 1\n" + "".join(causes))
    done = cli("known", "verify", "--cases", faulty, "--known", tmp_path / "known.toml")
    states = [line.split()[0] for line in done.stdout.splitlines()[:-1]]
    assert states == ["WIDE", *["ok"] * 5, "FAILED", "FAILED"], done.stdout
    assert done.returncode == 1


@pytest.mark.parametrize(("how", "state", "code"), [("well", "not run", 0), ("shape", "FAILED", 1)])
def test_verify_lets_an_entry_for_other_cpus_pass_but_not_fail_in_another_way(
    faulty, tmp_path, how, state, code
):
    entry = cause(how, "eager", "crash").replace("fault =", "every_cpu = false\nfault =")
    (tmp_path / "known.toml").write_text(f"format = 1\n{entry}")
    done = cli("known", "verify", "--cases", faulty, "--known", tmp_path / "known.toml")
    assert done.stdout.startswith(state), done.stdout
    assert done.returncode == code


def test_built_in_entries_of_each_kind_have_a_repro_that_holds():
    # A preprocessing layer, a property, a reload, a dtype, a second size and an export.
    entries = [
        "rescaling-offset-channels-first",
        "warps-ignore-box-format",
        "lambda-defaults-do-not-load",
        "reversible-embedding-inferred-dtype",
        "graph-adaptive-pooling-static",
        "export-guards-max-pool1d",
    ]
    done = cli("known", "verify", *entries)
    assert done.stdout.splitlines()[-1].startswith("6 verified"), done.stdout


def test_a_cell_that_passes_has_nothing_to_reproduce(faulty, tmp_path):
    out = tmp_path / "out"
    assert "passes" in refused(
        "repro", "mine/faulty", "--runner", "numpy/eager", "--cases", faulty, "--out", out
    )
    assert not out.exists()


def test_a_script_that_does_not_show_the_fault_is_not_offered(tmp_path):
    # The script cannot carry what the case file does to NumPy, so it passes.
    source = """
    np.tanh = np.sin

    @case(x=Tensor("batch", 4), formula=lambda x: np.sinh(x) / np.cosh(x))
    def patched(x):
        return layers.Activation("tanh")(x)
    """
    folder, out = case_folder(tmp_path, source), tmp_path / "out"
    done = cli(
        "repro",
        "mine/patched",
        "--runner",
        "numpy/eager",
        "--cases",
        folder,
        "--out",
        out,
        "--shrink",
        0,
    )
    assert done.returncode == 3
    assert "Do not file this: the script passes" in done.stderr
    assert not (out / "issue.md").exists()
