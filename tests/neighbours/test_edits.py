"""Edits are made in the controller, where one that raises would end the whole run."""

import itertools

import numpy as np

from conformance.neighbours import trials
from conformance.neighbours.edits import edits_of
from conformance.neighbours.script import Array, Code, Script, Step

ARRAYS = [
    *(np.ones((2, 3), dtype) for dtype in ("float32", "int32", "bool", "complex64", "uint8")),
    *(np.ones(shape, "float32") for shape in ((), (0,), (2, 0), (3,))),
    np.array([["a", "b c"]]),
]


def test_any_edit_of_all_tensors_applies_to_any_two():
    for a, b in itertools.product(ARRAYS, repeat=2):
        step = Step("result", "function", "keras.ops.add", "add", {"a": Code("x"), "b": Code("z")})
        script = Script("ops/add", (step,), {"x": Array(a), "z": Array(b)})
        edits = [edit for edit in edits_of(script, "tensorflow") if edit.target == "all"]
        assert edits and all(
            "keras.ops.add(" in trials.program(e.apply(script)).text for e in edits
        )
