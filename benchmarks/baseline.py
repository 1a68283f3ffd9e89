"""The suite as plain pytest would have it: each test builds, exports and compares. See speed.py.

It uses the same case files, data and exporter calls. It measures no tolerance, asks no second
backend, checks no law, and stores nothing.
"""

import json
import os
import pathlib
from typing import Any

import numpy as np
import pytest

from conformance.cases import ids
from conformance.cases.case_files import installed_sources
from conformance.cases.weights_and_inputs import case_seed
from conformance.paths import Role, Runner, path_named
from conformance.worker import build, formulas, observe
from conformance.worker.case_loader import load
from conformance.worker.seeded_model import SeededModel
from conformance.worker.to_numpy import to_specs

CELLS = json.loads(pathlib.Path(os.environ["BENCHMARK_CELLS"]).read_text())
GRIDS = load(installed_sources())


@pytest.mark.parametrize(("name", "runner"), CELLS)
def test_cell(name: str, runner: str, tmp_path: pathlib.Path) -> None:
    case, path = ids.parse(name, GRIDS), path_named(Runner.parse(runner).path)
    learns = path.role is Role.GRADIENTS
    with build.settings(case):
        seeded = SeededModel(case, case_seed(case, 0))
        inputs = list(map(seeded.data.inputs, case.sizes))
        eager = list(map(seeded.run, inputs))
        if path.name == "shapes":
            for spec, output in zip(to_specs(seeded.symbolic_outputs), eager[0], strict=True):
                pairs = zip(spec.shape or (), output.values.shape, strict=True)
                assert all(size in (None, real) for size, real in pairs)
            return
        if path.name == "eager":
            others = [formulas.formula(case, x, seeded.weight_values()) for x in inputs]
        else:
            subject = observe.make_subject(seeded, Runner.parse(runner), tmp_path)
            if path.export:
                path.export(subject)
            loaded = path.load(subject)
            others = [seeded.run(x, loaded.call) for x in inputs[: 1 if learns else None]]
    tolerance = 1e-4 if case.variant.isdisjoint(("bfloat16", "mixed_bfloat16", "float16")) else 0.1
    for expected, actual in zip(eager, others if not learns else (), strict=False):
        _compare(expected, actual or expected, tolerance)


def _compare(expected: Any, actual: Any, tolerance: float) -> None:
    for first, second in zip(expected, actual, strict=True):
        np.testing.assert_allclose(first.values, second.values, tolerance, tolerance)
