"""What `coverage` counts: arguments of ops, and the lines of function bodies."""

import importlib.util
import runpy
from pathlib import Path, PurePath

import coverage
import pytest

from conformance.cli import options
from conformance.cli.parser import make_parser
from conformance.execute import plan
from conformance.execute.measure_lines import run_measured
from conformance.report.api_coverage import Reasons, measure
from conformance.report.line_coverage import area, by_area, never_run, read_functions

SOURCE = '''
import functools

class Layer:
    """Runs at import."""

    @property
    def size(self):
        return 1

    @size.setter
    def size(self, value):
        self.value = value  # pragma: no cover
        raise ValueError

    def _call_cudnn(self, x):
        return x

    def call(self, x):
        @functools.cache
        def inner():
            return 0

        if x:
            return self.size
        return inner()
'''


def test_an_argument_that_an_op_has_gained_is_a_gap_with_no_reason():
    ops = {"ops.sum": ["x", "axis", "where"], "ops.idle": ["x"]}
    used = {"ops.sum", "ops.sum.x", "ops.sum.axis"}
    found = measure({}, ops, {}, used, Reasons(missing={"ops.idle": "No model can hold it."}))
    assert found.unexplained == ["ops.sum.where"]
    assert found.tally(found.op_arguments) == "2 of 3 (66.7%)"


def test_only_the_function_bodies_that_a_backend_can_run_are_counted(tmp_path):
    for name in ("layers/layer.py", "layers/layer_test.py", "backend/jax/layer.py"):
        (file := tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(SOURCE)
    data_file = tmp_path / "lines"
    meter = coverage.Coverage(data_file, data_suffix=True, branch=True, config_file=False)
    with meter.collect():
        runpy.run_path(str(tmp_path / "src/layers/layer.py"))["Layer"]().call(True)
    meter.save()
    functions = read_functions(data_file, tmp_path / "src", ["torch"])
    assert [(f.name, f.lines_run, f.lines, f.branches_taken, f.branches) for f in functions] == [
        ("Layer.size", 1, 1, 0, 0),
        ("Layer.size", 0, 1, 0, 0),
        ("Layer.call", 4, 5, 1, 2),
        ("Layer.call.inner", 0, 1, 0, 0),
    ]
    assert " ".join(never_run(functions)).split() == [
        "layers/layer.py",
        "Layer.size,",
        "Layer.call.inner",
    ]
    total = " ".join([*by_area(functions)][-1].split())
    assert total == "all 5 of 8 62.5% 1 of 2 50.0% 2 of 4 50.0%"


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("layers/core/dense.py", "layers"),
        ("backend/torch/ops/nn.py", "backend/torch/ops"),
        ("backend/torch/nn.py", "backend/torch/ops"),
        ("backend/torch/trainer.py", "backend/torch"),
        ("backend/common/dtypes.py", "backend"),
        ("version.py", "top level"),
    ],
)
def test_a_backends_ops_are_an_area_of_their_own(file, expected):
    assert area(PurePath(file)) == expected


@pytest.mark.slow
def test_a_worker_that_is_killed_has_saved_the_lines_of_each_of_its_cells(tmp_path):
    flags = ["list", "core/dense", "core/embedding", "--jobs=1"]
    args, runners = make_parser()[0].parse_args(flags), plan.choose_runners(["numpy"], ["eager"])
    with options.workers(args) as setup:
        cells = plan.cells(options.select(setup, args), runners, "smoke")
        results = run_measured(setup, cells, tmp_path / "lines", lambda seen: None)
    assert [result.verdict for result in results] == ["pass", "pass"]
    core = Path(importlib.util.find_spec("keras").origin).parent / "src/layers/core"
    ran = {f.name for f in read_functions(tmp_path / "lines", core, []) if f.lines_run}
    assert {"Dense.call", "Embedding.call"} <= ran and "EinsumDense.call" not in ran
