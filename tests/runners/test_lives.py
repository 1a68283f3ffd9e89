"""Exports of models that have lived, and what a save or an export does to the original."""

import pytest
from command_line import case_folder, cli, results

pytestmark = pytest.mark.slow
LIVES = ("reload", "fit", "export", "cut")
CASES = """
import torch


class Marked(layers.Layer):
    def __init__(self, by, made=True, **rest):
        super().__init__(**rest)
        self.by, self.saves, self._lived, self._traces = by, 0, by == "reload" and not made, 0

    def compute_output_shape(self, shape):
        return shape

    def get_config(self):
        self.saves += self.by == "saving"
        return {"by": self.by, "made": False}

    def call(self, x, training=False):
        self._lived |= self.by == "fit" and training
        self._traces += torch.jit.is_tracing()
        is_odd = self._lived or (self.by == "export" and self._traces > 1)
        is_odd |= self.by == "tracing" and self._traces and not torch.jit.is_tracing()
        return x * (3 if is_odd else 2)


@case(
    x=Tensor("batch", 3),
    vary={"by": ["nothing", "reload", "fit", "export", "saving", "tracing"]},
    illegal=lambda variant: bool(variant),
)
def marked(x, by):
    return Marked(by)(layers.Dense(2)(x))
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("lives")
    paths = ["onnx", "resaved", *(f"onnx[after={life}]" for life in LIVES)]
    flags = ["--backend=torch", "--no-confirm", *(f"--path={path}" for path in paths)]
    ids = [f"mine/marked[by={by}]" for by in ("reload", "fit", "export", "saving", "tracing")]
    cli(
        "run",
        "mine/marked",
        *ids,
        "--cases",
        case_folder(home, CASES),
        *flags,
        "--out=run",
        cwd=home,
    )
    return home


def failing(home, check):
    return {
        (case.removeprefix("mine/marked"), runner.removeprefix("torch/"))
        for (case, runner), cell in results(home / "run").items()
        if any(finding["check"] == check for finding in cell["findings"])
    }


def test_a_fault_that_needs_a_life_shows_after_that_life_alone(home):
    cells = results(home / "run")
    assert {cells["mine/marked", f"torch/onnx[after={life}]"]["verdict"] for life in LIVES} == {
        "pass"
    }
    exported = {cell for cell in failing(home, "outputs") if cell[1] != "resaved"}
    assert exported == {(f"[by={life}]", f"onnx[after={life}]") for life in LIVES[:3]}


def test_a_save_or_an_export_that_changes_the_original_is_wrong(home):
    plain = {cell for cell in failing(home, "original") if "after" not in cell[1]}
    assert plain == {("[by=saving]", "resaved"), ("[by=tracing]", "onnx")}


@pytest.mark.parametrize(
    ("by", "runner", "marker"),
    [("tracing", "onnx", "the model has changed"), ("fit", "onnx[after=fit]", "wrong values")],
)
def test_their_repros_show_them(home, by, runner, marker):
    flags = [f"--runner=torch/{runner}", "--run=run", "--shrink=0", f"--out={by}"]
    done = cli("repro", f"mine/marked[by={by}]", *flags, cwd=home)
    assert done.returncode == 0, done.stderr
    assert marker in (home / by / "repro.py").read_text()


NAMELESS = """
class Rows(keras.Model):
    def call(self, x):
        return x * 2

@case(x=Tensor("batch", 3), vary={"subclassed": [False, True]}, formula=lambda x: x * 2)
def nameless(x, subclassed):
    return Rows() if subclassed else keras.Sequential([keras.Input((3,)), layers.Rescaling(2)])
"""


def test_an_input_that_was_given_no_name_is_held_to_none(tmp_path):
    ids = "mine/nameless", "mine/nameless[subclassed=True]"
    flags = "--backend=tensorflow", "--path=litert[after=reload]", "--no-confirm", "--out=run"
    cli("run", *ids, "--cases", case_folder(tmp_path, NAMELESS), *flags, cwd=tmp_path)
    assert [cell["verdict"] for cell in results(tmp_path / "run").values()] == ["pass", "pass"]


DRIFTING = """
import torch


class Drifting(layers.Layer):
    def __init__(self, by):
        super().__init__()
        self.by, self._factor = by, 1.0

    def compute_output_shape(self, shape):
        return shape

    def call(self, x):
        result = x * self._factor
        self._factor = 1 + self.by if torch.jit.is_tracing() else self._factor
        return result


@case(x=Tensor("batch", 3), vary={"by": [3e-7, 1e-4]}, formula=lambda x: x)
def drifting(x, by):
    return Drifting(by)(x)
"""


def test_an_original_that_only_rounds_otherwise_has_not_changed(tmp_path):
    flags = ["--backend=torch", "--path=onnx", "--no-confirm", "--out=run"]
    cli("run", "--cases", case_folder(tmp_path, DRIFTING), *flags, cwd=tmp_path)
    assert results(tmp_path / "run")["mine/drifting", "torch/onnx"]["verdict"] == "pass"
    assert failing(tmp_path, "original") == {("mine/drifting[by=0.0001]", "onnx")}
