"""Sharing a build or an export changes no verdict."""

import os
import sqlite3

import pytest
from command_line import case_folder, cli, results

pytestmark = pytest.mark.slow
CASES = """
import os
import torch

FACTORS = {}


class Odd(layers.Layer):
    def __init__(self, fault="none", **rest):
        super().__init__(**rest)
        self.fault = fault

    def compute_output_shape(self, shape):
        return shape

    def call(self, x):
        if self.fault == "crashes" and torch.jit.is_tracing():
            os.abort()
        if self.fault == "raises" and torch.jit.is_tracing():
            raise ValueError("not while tracing")
        return x * (2.01 if self.fault == "drifts" and torch.jit.is_tracing() else 2)


@case(
    x=Tensor("batch", 3),
    vary={"fault": [*"abcdefg", "drifts", *"hijk", "raises", *"lmnopq", "crashes"]},
    illegal=lambda variant: bool(variant),
    formula=lambda x: 2 * x,
)
def odd(x, fault):
    return Odd(fault)(x)


@case(
    x=Tensor("batch", 3),
    vary={"factor": [1, 2, 3]},
    illegal=lambda variant: bool(variant),
    formula=lambda x, factor: factor * x,
)
def cached(x, factor):
    return x * FACTORS.setdefault(factor % 2, factor)
"""


def test_each_fault_in_a_pack_is_put_down_to_its_own_cell(tmp_path):
    flags = [
        "mine/odd*",
        "--cases",
        case_folder(tmp_path, CASES),
        "--backend=torch",
        "--no-confirm",
    ]
    flags += ["--path=eager", "--path=shapes", "--path=keras_file", "--path=onnx"]
    cli("run", *flags, "--out", tmp_path / "shared")
    cli(
        "run",
        *flags,
        "--out",
        tmp_path / "alone",
        env=os.environ | {"KERAS_CONFORMANCE_NO_SHORTCUTS": "1"},
    )
    shared, alone = (
        {c: r["verdict"] for c, r in results(tmp_path / n).items()} for n in ("shared", "alone")
    )
    assert shared == alone
    assert {case: verdict for (case, _), verdict in shared.items() if verdict != "pass"} == {
        "mine/odd[fault=drifts]": "wrong_value",
        "mine/odd[fault=raises]": "error",
        "mine/odd[fault=crashes]": "crash",
    }
    with sqlite3.connect(tmp_path / "shared/observations.sqlite") as stored:
        query = "SELECT DISTINCT CAST(body AS TEXT) ->> 'shortcut' FROM observations"
        assert {kind for (kind,) in stored.execute(query)} == {"", "together", "pack"}


def test_a_failure_that_needs_an_earlier_cell_survives_its_second_run(tmp_path):
    flags = ["--cases", case_folder(tmp_path, CASES), "--backend=torch", "--path=eager", "--jobs=1"]
    assert cli("run", "mine/cached*", *flags, "--out", tmp_path / "run").returncode == 1
    stale = results(tmp_path / "run")["mine/cached[factor=3]", "torch/eager"]
    assert (stale["verdict"], stale["needs"]) == ("wrong_value", [["mine/cached", "torch/eager"]])
