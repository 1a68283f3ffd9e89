"""Inputs and outputs that are more than one tensor, which every format lays out in its own way."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers, ops

from conformance import Tensor, case

ROW = Tensor("batch", 4)
STEPS = Tensor("batch", "steps", 4)


# Tensors of one shape, so that only their values can tell that two were swapped.
@case(pair=[ROW, ROW], formula=lambda pair: [pair[0] - 2 * pair[1], pair[1] * 3])
def list_in_list_out(pair: list[KerasTensor]) -> Any:
    return [pair[0] - 2 * pair[1], pair[1] * 3]


@case(pair=(STEPS, STEPS), formula=lambda pair: (pair[0] - 2 * pair[1], pair[1] * 3))
def tuple_in_tuple_out(pair: tuple[KerasTensor, ...]) -> Any:
    return pair[0] - 2 * pair[1], pair[1] * 3


def _by_key(given: Any) -> Any:
    return {"second": given["zebra"] - 2 * given["ant"], "first": given["ant"] * 3}


@case(given={"zebra": ROW, "ant": ROW}, formula=_by_key, smoke=True)
def dict_in_dict_out(given: dict[str, KerasTensor]) -> Any:
    """The keys are not in sorted order."""
    return _by_key(given)


def _nested(given: Any) -> Any:
    near, far = given["views"]["near"], given["views"]["far"]
    return {"sums": {"wide": near + 2 * far, "all": near + far + given["bias"]}, "gap": near - far}


@case(given={"views": {"near": ROW, "far": ROW}, "bias": ROW}, formula=_nested)
def nested_dicts(given: Any) -> Any:
    return _nested(given)


def _multiples(x: Any, count: int) -> list[Any]:
    return [x * (index + 2) for index in range(count)]


@case(x=ROW, vary={"count": [12, 3, 21]}, formula=_multiples)
def many_outputs(x: KerasTensor, count: int) -> Any:
    """Past ten, numbered names no longer sort as their numbers do."""
    return _multiples(x, count)


@case(rows=[ROW] * 12, formula=lambda rows: sum(row * (i + 1) for i, row in enumerate(rows)))
def many_inputs(rows: list[KerasTensor]) -> KerasTensor:
    return layers.Add()([row * (index + 1) for index, row in enumerate(rows)])


class Ignoring(layers.Layer):
    """Keras refuses an input that reaches no output, so this layer takes it and drops it."""

    def __init__(self, unused: int, **options: Any) -> None:
        super().__init__(**options)
        self.unused = unused

    def call(self, rows: Any) -> Any:
        first, second = (row for index, row in enumerate(rows) if index != self.unused)
        return first - 2 * second


@case(
    rows=[ROW] * 3,
    vary={"unused": [1, 0, 2]},
    formula=lambda rows, unused: np.tensordot([1, -2], np.delete(rows, unused, 0), 1),
)
def unused_input(rows: list[KerasTensor], unused: int) -> KerasTensor:
    return Ignoring(unused)(rows)


@case(x=ROW, formula=lambda x: [x * 2, x, x * 2])
def repeated_outputs(x: KerasTensor) -> Any:
    """One tensor twice, and the input as it came."""
    doubled = x * 2
    return [doubled, layers.Identity()(x), doubled]


def _several(x: np.ndarray, op: str) -> list[np.ndarray]:
    if op == "top_k":
        return [-np.sort(-x)[..., :2], np.argsort(-x)[..., :2].astype("int32")]
    if op == "moments":
        return [x.mean(1), x.var(1)]
    return np.split(x, [1], -1) if op == "split" else list(np.moveaxis(x, -1, 0))


def _apart(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """No two in a row are near, or 16-bit rounding would decide their order."""
    return rng.random(shape).argsort(-1) - 2 + rng.uniform(0.2, 0.8, shape)


@case(
    x=lambda op: Tensor("batch", "steps", 4, values=_apart) if op == "top_k" else STEPS,
    vary={"op": ["top_k", "split", "unstack", "moments"]},
    formula=_several,
)
def op_with_several_outputs(x: KerasTensor, op: str) -> Any:
    if op == "top_k":
        largest, places = ops.top_k(x, 2)
        return [largest, ops.cast(places, "int32")]
    if op == "moments":
        return list(ops.moments(x, [1]))
    return list(ops.split(x, [1], -1) if op == "split" else ops.unstack(x, axis=-1))
