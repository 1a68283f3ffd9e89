"""The merges as functions, and with a mask on only some of their inputs."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine

from ..every_layer._probe import Probe

_MERGES: dict[str, Any] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "average": lambda a, b: (a + b) / 2,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "concatenate": lambda a, b: np.concatenate([a, b], 1),
    "dot": lambda a, b: np.einsum("bif,big->bfg", a, b),
}
_STEPS = Tensor(3, 5, 4)


def merged(x: Any, merge: str) -> Any:
    """The dtype shows that a keyword reaches the layer."""
    axis = {"concatenate": {"axis": 1}, "dot": {"axes": 1}}.get(merge, {})
    function = getattr(keras.layers, merge)
    narrow = function([keras.Input(each.shape[1:]) for each in x], dtype="float16", **axis)
    return [function(x, **axis), narrow.dtype == "float16"]


def broadcast(x: Any, merge: str, shapes: Any) -> Any:
    symbolic = getattr(keras.layers, merge)([keras.Input(batch_shape=each.shape) for each in x])
    return [getattr(keras.layers, merge)(x), np.array(symbolic.shape)]


def _broadcast(x: Any, merge: str) -> Any:
    """An input of lower rank gets its new axes after the batch."""
    rank = max(each.ndim for each in x)
    result = _MERGES[merge](*(np.expand_dims(a, [*range(1, 1 + rank - a.ndim)]) for a in x))
    return [result, np.array(result.shape)]


def half_masked(x: Any, kept: Any, merge: str, masked: int) -> Any:
    """One input has a value at each step, so the output masks no step."""
    inputs = list(map(keras.ops.convert_to_tensor, x))
    inputs[masked] = keras.layers.Masking()(x[masked] * kept[..., None])
    output = getattr(keras.layers, merge)(inputs)
    return [keras.ops.convert_to_numpy(output)[kept], keras.ops.all(Probe()(output) != 0)]


def _half_masked(x: Any, kept: Any, merge: str) -> Any:
    return [_MERGES[merge](*(each[kept] for each in x)), True]


CASES = Table(
    [
        routine(
            merged,
            "merge_function",
            {"x": [_STEPS] * 2},
            vary={"merge": list(_MERGES)},
            formula=lambda x, merge: [_MERGES[merge](*x), True],
            about=lambda merge: [merge.title()],
        ),
        routine(
            broadcast,
            "merge_broadcast",
            {"x": lambda shapes: [Tensor(3, *shape) for shape in shapes]},
            vary={
                "merge": ["subtract", "maximum"],
                "shapes": [((4,), (5, 4)), ((1, 4), (5, 1)), ((), (4,)), ((2, 5, 4), (4,))],
            },
            formula=_broadcast,
            about=lambda merge: [merge.title()],
        ),
        routine(
            half_masked,
            "merge_half_masked",
            {"x": [_STEPS] * 2, "kept": Tensor(3, 5, dtype="bool")},
            vary={"merge": list(_MERGES)[:-1], "masked": [0, 1]},
            formula=_half_masked,
            about=lambda merge: [merge.title()],
            differentiable=False,
        ),
    ]
)
