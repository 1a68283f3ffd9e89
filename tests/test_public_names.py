"""One small program that uses every public name, with the released order of arguments."""

import ast
import inspect
import os
import subprocess
import sys

import pytest
from command_line import cli, results, without_tensorflow

import conformance

PROGRAM = """
import numpy as np

import conformance as c


def export(subject: c.Subject):
    np.savez(subject.folder / "weights.npz", *subject.model.get_weights())


def load(subject: c.Subject):
    kernel, bias = np.load(subject.folder / "weights.npz").values()

    def call(inputs):
        return subject.pack([c.trees.flatten(inputs)[0] @ kernel + bias])

    def examine(inputs):
        (output,) = c.to_outputs(call(inputs))
        return c.Extras([] if output.dtype == "float32" else ["it does not compute in float32"])

    takes = [c.Spec(tensor.symbolic_shape, tensor.dtype) for tensor in subject.tensors]
    return c.Loaded(call, takes, [c.Spec((None, None, 3), "float32", "")], "matmul", examine)


def script(scene: c.Scene):
    return c.Script(["kernel, bias = model.get_weights()"], "x @ kernel + bias", [])


MATMUL = c.Path(
    "matmul", {"numpy": c.Cost.CHEAP}, load, script, export, {"*": ["numpy"]},
    file="weights.npz", shipped=True,
)
UNCHANGED = c.Remedy("unchanged", "nothing", cures=[], runners=["numpy/matmul"], cases=[])


@c.case(
    x=c.Tensor("batch", c.Dim("steps", 2, 12, 2), 4, values=c.values.uniform(0, 1)),
    vary={"activation": [c.Lazy("identity", lambda: lambda x: x), "tanh"]},
    formula=lambda x, weights, activation: (np.tanh if activation == "tanh" else np.array)(
        x @ weights[0] + weights[1]
    ),
)
def dense(x, activation):
    import keras

    return keras.layers.Dense(3, activation=activation)(x)


if __name__ == "__main__":
    import keras

    def model(activation):
        return keras.Sequential([keras.Input((None, 4)), keras.layers.Dense(3, activation)])

    options = {"backends": ["numpy"], "paths": ["matmul"], "blame": False}
    c.assert_conforms(model(None), **options)
    report = c.check(model("tanh"), **options)
    assert isinstance(report, c.CheckReport)
    print(report.ok, report.safe, report.verdicts, report.blame)
    written = c.export(model(None), "model.npz", "matmul", backends=["numpy"])
    assert isinstance(written, c.ExportReport)
    print(written.ok, written.file, written.runner, written.remedies, list(np.load(written.file)))
"""


def test_the_program_uses_every_public_name():
    nodes = (node for node in ast.walk(ast.parse(PROGRAM)) if isinstance(node, ast.Attribute))
    used = {node.attr for node in nodes if getattr(node.value, "id", None) == "c"}
    assert used == set(conformance.__all__)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("Dim", "name min max multiple"),
        ("Lazy", "label build"),
        ("Spec", "shape dtype place"),
        ("Loaded", "call inputs outputs via examine graph"),
        ("Script", "prepare run imports declared definitions audit pairs examine backend"),
        (
            "Path",
            "name costs load script export requires options is_keras needs_batch can_train"
            " variations static_on apart_on ops_on standalone",
        ),
    ],
)
def test_the_released_arguments_keep_their_names_and_places(name, fields):
    released = fields.split()
    assert (
        list(inspect.signature(getattr(conformance, name)).parameters)[: len(released)] == released
    )


@pytest.fixture
def installed(tmp_path):
    """The environment in which the program is a third party's package of paths."""
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/program.py").write_text(PROGRAM)
    (metadata := tmp_path / "mine/program-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: program\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[conformance.runners]\nmine = program\n")
    given = {"PYTHONPATH": str(tmp_path / "mine"), "KERAS_BACKEND": "numpy"}
    return without_tensorflow(os.environ | given)


@pytest.mark.slow
def test_its_case_runs_on_its_path_which_forgets_the_activation(tmp_path, installed):
    chosen = ["mine/dense", "mine/dense[activation=tanh]"]
    flags = ["--cases=mine", "--backend=numpy", "--path=matmul", "--no-confirm", "--out=run"]
    cli("run", *chosen, *flags, cwd=tmp_path, env=installed)
    cells = results(tmp_path / "run")
    assert [cells[name, "numpy/matmul"]["verdict"] for name in chosen] == ["pass", "wrong_value"]


@pytest.mark.slow
def test_it_checks_its_models_on_that_path(tmp_path, installed):
    command = [sys.executable, "mine/program.py"]
    done = subprocess.run(command, cwd=tmp_path, env=installed, capture_output=True, text=True)
    assert done.stdout.splitlines() == [
        "False [] {'numpy/matmul': 'wrong_value'} {}",
        "True model.npz numpy/matmul [] ['arr_0', 'arr_1']",
    ], done.stderr
