"""Indices that count from the end or name nothing, and segments that are empty."""

from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Table

from .._table import Function, by_position
from ._calls import Call, call, calls, eager_calls
from ._inputs import dealt, given, numbers, positives

REDUCTIONS: dict[str, Function] = {"sum": np.sum, "prod": np.prod, "max": np.max, "min": np.min}
CUBE = numbers(3, 4, 5)


def _by_segment(reduce: Function) -> Function:
    return lambda x, ids, num_segments=None, sorted=False: np.stack(
        [reduce(x[ids == each], axis=0) for each in range(num_segments or ids.max() + 1)]
    )


def segments(kinds: str, form: str, ids: Any, *rest: int, **args: Any) -> list[Call]:
    x = [positives(*np.shape(ids), *rest), given(ids)]
    return [
        found
        for kind in kinds.split()
        for found in call(f"segment_{kind}", form, x, _by_segment(REDUCTIONS[kind]), **args)
    ]


def _hot(x: np.ndarray, num_classes: int) -> np.ndarray:
    return (x[..., None] == np.arange(num_classes)) * 1.0


def _scattered(places: np.ndarray, new: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    total = np.zeros(shape)
    np.add.at(total, tuple(np.moveaxis(places, -1, 0)), new)
    return total


def _inferred_in_layer(x: Any, ids: Any) -> Any:
    """Which sizes Keras infers as `None`. Only the ids' values can give the number of rows."""

    class SegmentMax(keras.layers.Layer):
        def call(self, x: Any, ids: Any) -> Any:
            # Numpy infers on uninitialised memory, whose ids could ask for gigabytes.
            return keras.ops.segment_max(x, keras.ops.clip(ids, 0, 9))

    inferred = SegmentMax()(keras.KerasTensor(x.shape), keras.KerasTensor(ids.shape, "int32"))
    return keras.ops.convert_to_tensor([size is None for size in inferred.shape])


CASES = Table(
    [
        calls(
            "segments",
            # An empty sum is 0 and an empty product is 1. An empty maximum has no stated value.
            segments("sum prod", "empty", [3, 0, 3, 1, 0], 2),
            segments("sum prod", "empty_sorted", [0, 0, 1, 3, 3], 2, sorted=True),
            segments("sum prod", "empty_end", [1, 0, 1, 1, 0], 2, num_segments=4),
            segments("sum prod", "empty_end_sorted", [0, 0, 1], 2, num_segments=4, sorted=True),
            segments("sum prod max min", "skipped", [1, -1, 0, 1, -2], 2, num_segments=2),
            segments("sum prod max min", "vector", [1, 0, 2, 1, 0]),
            segments("sum max", "matrix_of_ids", [[1, 0, 1], [2, 0, 2]], 4, num_segments=3),
        ),
        eager_calls(
            "least",
            call("tril triu", "vector", numbers(4)),
            call(
                "in_top_k",
                "none",
                [given([0, 2]), numbers(2, 3)],
                lambda targets, scores, k: np.zeros(len(targets), bool),
                k=0,
                vacuous=True,
            ),
            call(
                "segment_max",
                "inferred_in_layer",
                [positives(5, 2), given([1, 0, 2, 1, 0])],
                lambda x, ids: np.array([True, False]),
                subject=_inferred_in_layer,
                vacuous=True,
            ),
        ),
        calls(
            "indices",
            call("take", "negative_scalar", CUBE, indices=-2, axis=1),
            call("take", "negative_list", CUBE, indices=[[-1, 0], [2, -5]], axis=-1),
            call("take", "rows", [numbers(5, 3), dealt(2, 4, of=[0, -1, 3, -5])], axis=0),
            call("take", "vector", [numbers(5), dealt(2, 4, of=[0, -1, 3, -5])]),
            call("take", "single_row", [numbers(1, 4, 2), given([0, -1])], axis=0),
            call("take_along_axis", "vector", [numbers(5), given([0, -1, 3, -5])], axis=None),
            call("one_hot", "skipped", dealt(3, 4, of=[0, -1, 2, 3]), _hot, num_classes=4),
            call(
                "multi_hot",
                "skipped",
                dealt(3, 2, of=[0, -1, 2]),
                lambda x, num_classes: _hot(x, num_classes).max(1),
                num_classes=4,
            ),
            call("split", "repeated", CUBE, indices_or_sections=[0, 2, 2], axis=1, vacuous=True),
            call("split", "past_the_end", CUBE, indices_or_sections=[2, 9], axis=1, vacuous=True),
            call("array_split", "more_parts", CUBE, indices_or_sections=4, vacuous=True),
            call("diagonal trace", "past_the_end", CUBE, offset=5, vacuous=True),
            call("tril", "past_the_end", CUBE, k=7),
            call("triu", "past_the_end", CUBE, k=-7),
            call("roll", "repeated", CUBE, shift=(1, 2), axis=(1, 1)),
            call("repeat", "flat", numbers(2, 2), repeats=[2, 0, 1, 3]),
            call("reshape", "middle", CUBE, how=by_position, newshape=(2, -1, 5)),
            call(
                "scatter",
                "repeated",
                [given([[1, 0], [2, 3], [1, 0]]), numbers(3)],
                _scattered,
                shape=(3, 4),
            ),
            call(
                "scatter",
                "matrix_of_ids",
                [given([[[1], [0]], [[4], [2]]]), numbers(2, 2, 3)],
                _scattered,
                shape=(5, 3),
            ),
        ),
    ]
)
