"""Evaluates a case's shape, formula and properties, and adapts them to its variant."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import trees
from ..cases.case import Case
from ..cases.tensors import Sizes
from ..records.observation import Output, Spec


def stated_shapes(case: Case, sizes: Sizes) -> list[Spec] | None:
    stated = case.ask(case.grid.expects.shape, **sizes)
    if stated is None:
        return None
    shapes = [stated] if isinstance(stated, tuple) else list(stated)
    if "mask_consumed" in case.variant and len(shapes[0]) == 3:
        shapes[0] = (shapes[0][0], shapes[0][2])
    specs = []
    for shape in map(list, shapes):
        if (axis := case.channel_axis(len(shape))) is not None:
            shape = [*shape[: len(shape) + axis], shape[-1], *shape[len(shape) + axis : -1]]
        specs.append(Spec(tuple(map(int, shape)), None))
    return specs


def formula(case: Case, inputs: Any, weights: Sequence[np.ndarray]) -> list[Output] | None:
    if case.grid.expects.formula is None:
        return None
    offered = _offered(case, inputs, weights)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        result = case.ask(case.grid.expects.formula, **offered)
    if result is None:
        return None
    places, arrays = zip(*trees.walk(result), strict=True)
    values = [to_case_layout(case, np.asarray(array)) for array in arrays]
    if "mask_consumed" in case.variant and values[0].ndim == 3:
        first_mask = offered[f"{next(iter(case.inputs))}_mask"]
        kept = (
            case.ask(case.grid.expects.output_mask, **offered)
            if case.grid.expects.output_mask
            else first_mask
        )
        weight = np.ones(values[0].shape[:2]) if kept is None else trees.flatten(kept)[0]
        values[0] = (values[0] * weight[..., None]).sum(1) / weight.sum(1, keepdims=True)
    return [Output(place, v.dtype.name, v) for place, v in zip(places, values, strict=True)]


def properties(
    case: Case, inputs: Any, weights: Sequence[np.ndarray], outputs: Any
) -> dict[str, bool]:
    """A property that returns `None` has nothing to say about this case."""
    if not case.grid.expects.properties:
        return {}
    offered = _offered(case, inputs, weights)
    offered["output"] = trees.map_leaves(lambda v: _widen(to_channels_last(case, v)), outputs)
    with np.errstate(all="ignore"):
        answers = {
            hook.__name__: case.ask(hook, **offered) for hook in case.grid.expects.properties
        }
    return {name: bool(answer) for name, answer in answers.items() if answer is not None}


def to_channels_last(case: Case, values: np.ndarray) -> np.ndarray:
    axis = case.channel_axis(values.ndim)
    return values if axis is None else np.moveaxis(values, axis, -1)


def to_case_layout(case: Case, values: np.ndarray) -> np.ndarray:
    axis = case.channel_axis(values.ndim)
    return values if axis is None else np.moveaxis(values, -1, axis)


def _offered(case: Case, inputs: Any, weights: Sequence[np.ndarray]) -> dict[str, Any]:
    arrays = [_widen(to_channels_last(case, values)) for values in trees.flatten(inputs)]
    masks = [
        np.any(values != 0, axis=-1) if case.masks(tensor) else None
        for tensor, values in zip(case.tensors, arrays, strict=True)
    ]
    named_masks = case.by_name(trees.pack(inputs, masks))
    return {
        **case.by_name(trees.pack(inputs, arrays)),
        **{f"{name}_mask": kept for name, kept in named_masks.items()},
        "weights": [_widen(values) for values in weights],
    }


def _widen(values: np.ndarray) -> np.ndarray:
    return values.astype("float64") if "float" in values.dtype.name else values.copy()
