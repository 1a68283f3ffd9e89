"""A model with an optional input, which is given or is `None`, before and after it is copied."""

from typing import Any

import keras

from conformance import Tensor
from conformance.cases.grid import Table, routine

from .._routines import as_made, from_config, functions, saved


class Shift(keras.Layer):
    def call(self, x: Any, by: Any = None) -> Any:
        return x * 3 if by is None else x - 2 * by


def cloned(model: Any) -> Any:
    return keras.models.clone_model(model)


def nested(model: Any) -> Any:
    inputs = keras.tree.map_structure(
        lambda t: keras.Input((4,), name=t.name, optional=t.name == "by"), model.input
    )
    return keras.Model(inputs, model(inputs))


def _packed(structure: str, x: Any, by: Any) -> Any:
    return {"dict": {"x": x, "by": by}, "last": [x, by], "first": [by, x]}[structure]


def shifted(x: Any, by: Any, structure: str, given: bool, copy: Any, method: str) -> Any:
    first, second = keras.Input((4,), name="x"), keras.Input((4,), name="by", optional=True)
    with keras.saving.custom_object_scope({"Shift": Shift}):
        model = copy(keras.Model(_packed(structure, first, second), Shift()(first, second)))
    options = {"verbose": 0} if method == "predict" else {}
    return getattr(model, method)(_packed(structure, x, by if given else None), **options)


CASES = Table(
    [
        routine(
            shifted,
            "optional_input",
            {"x": Tensor(3, 4), "by": Tensor(3, 4)},
            vary={
                "copy": functions(as_made, saved, from_config, cloned, nested),
                "given": [False, True],
                "structure": ["dict", "last", "first"],
                "method": ["__call__", "predict", "predict_on_batch"],
            },
            together=[("copy", "given")],
            formula=lambda x, by, given: x - 2 * by if given else x * 3,
            about=["InputLayer"],
            differentiable=False,
        )
    ]
)
