"""A repro fails while its fault is there, and passes once the fault is mended."""

import contextlib
import json

import pytest
from command_line import case_folder

from conformance import environment
from conformance.cases.case_files import CaseSource
from conformance.cases.edits import Edit
from conformance.cli import main, options
from conformance.execute.pool import Job, Limits, Pool
from conformance.execute.single_cells import try_cell
from conformance.execute.suite import Setup
from conformance.explain import repro_script, run_repro
from conformance.explain.run_repro import RunScript, ScriptResult
from conformance.explain.shrink import FailingCell, Shrinker
from conformance.ledger.entries import Ledger
from conformance.paths import Runner
from conformance.records import law_names

pytestmark = pytest.mark.slow

EAGER = Runner("numpy", "eager")
# In a script, `MENDED = False` is replaced to mend each fault.
CASES = """
MENDED = False
BUILT = []

class Faulty(layers.Layer):
    def __init__(self, how, axis=-1, **kwargs):
        super().__init__(**kwargs)
        self.how, self.axis = how, axis
        self.supports_masking = MENDED
        if how == "stale":
            self.is_stale = bool(BUILT)
            BUILT.append(self)

    def compute_output_shape(self, shape):
        return shape

    def call(self, x):
        if self.how == "rows":
            return x * 3 if MENDED else x + ops.mean(x, axis=0)
        if self.how == "axis":
            return ops.cumsum(x, self.axis) * 3 if MENDED else ops.cumsum(x, -1)
        if self.how == "seed":
            return x + (np.random.default_rng(1) if MENDED else np.random).normal(size=x.shape)
        if self.how == "stale":
            return x * 2 if self.is_stale else x
        if self.how == "numpy":
            return x * 2 if keras.config.backend() == "numpy" else x
        if self.how == "unspelt":
            return x * (2 if keras.config.backend() == "numpy" else getattr(np, "factor", 2))
        if self.how == "error":
            return ops.reshape(x, (7, 11))
        return x + 1

np.factor = 1  # No script can carry this.

@case(x=Tensor("batch", 4))
def rows(x):
    return Faulty("rows")(x)

@case(x=Tensor("batch", "steps", 4), masking=True)
def padding(x):
    return Faulty("mask")(layers.Dense(2)(x))

@case(x=Tensor("batch", "steps", 4), spatial=1)
def layout(x, data_format=None):
    is_first = (data_format or keras.config.image_data_format()) == "channels_first"
    return Faulty("axis", 1 if is_first else -1)(x)

@case(x=Tensor("batch", 3, 4), vary={"turned": [False]}, same_as=lambda: {"turned": True})
def arguments(x, turned):
    if turned:
        return ops.swapaxes(Faulty("axis", 1)(ops.swapaxes(x, 1, 2)), 1, 2)
    return Faulty("axis")(x)

@case(x=Tensor("batch", 4), random=True, training=True)
def seed(x):
    return Faulty("seed")(x)

HOW = ["numpy", "unspelt", "stale"]

@case(x=Tensor("batch", 4), vary={"how": HOW, "n": [1, 2]}, formula=lambda x: x)
def same(x, how, n):
    return Faulty(how)(x)

@case(x=Tensor("batch", 4))
def raising(x):
    return layers.ReLU()(Faulty("error")(layers.Dense(77)(x)))
"""


@pytest.fixture(scope="module")
def setup(tmp_path_factory):
    folder = case_folder(tmp_path_factory.mktemp("true"), CASES)
    with Pool(environment.find_keras(None), Limits()) as pool:
        yield Setup(pool, (CaseSource(str(folder)),), Ledger())


@pytest.fixture
def command(setup, monkeypatch):
    """Runs a command on this module's workers, which saves importing Keras for each."""
    monkeypatch.setattr(options, "workers", lambda *_, **__: contextlib.nullcontext(setup))
    return lambda *arguments: main.main(list(map(str, arguments)))


def run_forked(file, backend, pool):
    """Stands in for `run_fresh`, which imports Keras anew for each script."""
    log = file.with_suffix(".log")
    (code,) = pool.gather([Job(backend, "scripts", RunScript(str(file)), alone=True, log=log)])
    return ScriptResult(code, log.read_text())


@pytest.mark.parametrize(
    ("case", "law"),
    [
        ("mine/rows", law_names.ROWS_ALONE),
        ("mine/padding@mask_consumed", law_names.MORE_PADDING),
        ("mine/layout@global_channels_first", law_names.OTHER_LAYOUT),
        ("mine/arguments", law_names.OTHER_ARGUMENTS),
        ("mine/seed@training", law_names.SAME_SEED),
    ],
)
def test_the_shrunk_script_of_a_law_passes_once_it_is_mended(setup, tmp_path, case, law):
    cell = try_cell(setup, case, EAGER)
    finding = next(f for f in cell.result.failures if f.references == (law,))
    shrunk = Shrinker(setup, FailingCell(cell, finding), 600).shrink()
    parts = setup.pool.ask("numpy", shrunk.parts_task(setup))
    script = repro_script.write(shrunk, parts, 60).script()
    (faulty := tmp_path / "faulty.py").write_text(script)
    (mended := tmp_path / "mended.py").write_text(script.replace("MENDED = False", "MENDED = True"))
    assert "AssertionError: wrong values" in run_forked(faulty, "numpy", setup.pool).output
    ended = run_forked(mended, "numpy", setup.pool)
    assert ended.code == 0, ended.output


def test_an_edited_program_is_not_held_to_the_laws_of_its_case(setup):
    unmasked = "import keras\ndef outputs(x):\n    return keras.layers.GlobalAveragePooling1D()(x)"
    edited = Setup(setup.pool, setup.sources, setup.ledger, edit=Edit(program=unmasked))
    assert try_cell(edited, "mine/padding@mask_consumed", EAGER).result.verdict == "pass"


def test_a_model_that_no_backend_runs_is_only_cut_short(setup):
    cell = try_cell(setup, "mine/raising", EAGER)
    shrunk = Shrinker(setup, FailingCell(cell, cell.result.failures[0]), 600).shrink()
    assert shrunk.cell.result.layers == ("Dense", "Faulty")


def test_the_report_says_where_the_script_passes(command, tmp_path):
    assert command("repro", "mine/same", "--runner", EAGER, "--shrink", 0, "--out", tmp_path) == 0
    assert "The script passes on the jax backend." in (tmp_path / "issue.md").read_text()


def test_a_script_that_fails_where_the_case_passes_is_not_offered(
    command, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(run_repro, "run_fresh", run_forked)
    case = "mine/same[how=unspelt]"
    assert command("repro", case, "--runner", EAGER, "--shrink", 0, "--out", tmp_path) == 3
    assert "Do not file this: the script also fails on the jax" in capsys.readouterr().err
    assert not (tmp_path / "issue.md").exists()


def test_the_script_first_runs_the_cell_that_the_failure_needs(command, tmp_path, monkeypatch):
    monkeypatch.setattr(run_repro, "run_fresh", run_forked)
    first, second, run = "mine/same[how=stale]", "mine/same[how=stale,n=2]", tmp_path / "run"
    command("run", second, "--backend", "numpy", "--path", "eager", "--out", run)
    line = json.loads((run / "results.jsonl").read_text()) | {"needs": [[first, str(EAGER)]]}
    (run / "results.jsonl").write_text(json.dumps(line) + "\n")
    assert command("repro", second, "--runner", EAGER, "--run", run, "--out", tmp_path / "out") == 0
    report = (tmp_path / "out" / "issue.md").read_text()
    assert "\nBUILT = []\n" in report
    assert f"only after `{first}`" in report
    assert "The script passes without the earlier models." in report
