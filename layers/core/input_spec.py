"""A layer takes exactly the inputs that its `InputSpec` describes."""

import itertools
from typing import Any

import keras
import numpy as np

from conformance import Lazy, Tensor
from conformance.cases.grid import Table, routine

from .._routines import functions

_SHAPES = [(3,), (3, 4), (3, 5), (2, 4), (3, 2, 4), (3, 4, 2), (3, 2, 4, 1)]
_TRIED = list(itertools.product(_SHAPES, ["float32", "int32"]))
# Each has the arguments, and which shapes and dtypes they allow.
_SPECS: dict[str, Any] = {
    "ndim": ({"ndim": 2}, lambda shape, dtype: len(shape) == 2),
    "min_ndim": ({"min_ndim": 3}, lambda shape, dtype: len(shape) >= 3),
    "max_ndim": ({"max_ndim": 2}, lambda shape, dtype: len(shape) <= 2),
    "dtype": ({"dtype": "int32"}, lambda shape, dtype: dtype == "int32"),
    "shape": ({"shape": (None, 4)}, lambda shape, dtype: shape[1:] == (4,)),
    "last_axis": ({"axes": {-1: 4, 0: None}}, lambda shape, dtype: shape[-1] == 4),
    "axis": ({"axes": {1: 4}, "max_ndim": 3}, lambda shape, dtype: shape[1:2] == (4,)),
    "optional": ({"ndim": 3, "optional": True}, lambda shape, dtype: len(shape) == 3),
}


class Strict(keras.Layer):
    def call(self, x: Any) -> Any:
        return keras.ops.ones(())


def alone(spec: Any, x: Any) -> Any:
    return spec, x


def copied(spec: Any, x: Any) -> Any:
    return keras.InputSpec.from_config(spec.get_config()), x


def in_list(spec: Any, x: Any) -> Any:
    return [None, spec], [np.ones(2, "float32"), x]


def by_name(spec: Any, x: Any) -> Any:
    """The keys sort in another order than the specs have."""
    spec.name = "second"
    return [spec, keras.InputSpec(name="first")], {"first": np.ones(2, "float32"), "second": x}


def accepted(x: Any, spec: Any, form: Any) -> Any:
    def takes(array: Any) -> bool:
        layer = Strict()
        layer.input_spec, inputs = form(keras.InputSpec(**spec), array)
        try:
            layer(inputs)
        except ValueError:
            return False
        return True

    return np.array([*(takes(np.resize(x, s).astype(dtype)) for s, dtype in _TRIED), takes(None)])


def _accepted(spec: str) -> Any:
    return np.array([*itertools.starmap(_SPECS[spec][1], _TRIED), spec == "optional"])


def _lazy(name: str) -> Lazy:
    return Lazy(name, lambda: dict(_SPECS[name][0]))


CASES = Table(
    [
        routine(
            accepted,
            "input_spec",
            {"x": Tensor(4)},
            vary={
                "spec": list(map(_lazy, _SPECS)),
                "form": functions(alone, copied, in_list, by_name),
            },
            formula=_accepted,
            vacuous=True,
            differentiable=False,
        )
    ]
)
