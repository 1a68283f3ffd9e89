"""A user's `--example` in batches of one size."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...cases.weights_and_inputs import as_dtype
from ...errors import UsageError
from ...records.observation import Output, Spec
from ..example import Example
from ..profile import ModelProfile

_BATCH, _VALUES_IN_A_BATCH = 32, 2**20


class Batches:
    """The last batch is filled up with the first rows.

    Rows are repeated or cut along an axis that the artifact has fixed at another size.
    """

    def __init__(
        self, profile: ModelProfile, example: Example, declared: Sequence[Spec | None] = ()
    ) -> None:
        self._profile, self.example = profile, example
        self._ranks = {
            key: len(each.axes)
            for key, each in zip(profile.example_keys, profile.inputs, strict=True)
        }
        self.count = len(self._array(profile.example_keys[0]))
        fixed = {
            axis: size
            for each, spec in zip(profile.inputs, declared, strict=False)
            for axis, size in zip(each.axes, (spec and spec.shape) or (), strict=False)
            if isinstance(axis, str) and size is not None
        }
        own = [self._array(key).shape[1:] for key in profile.example_keys]
        self.shapes = [
            tuple(
                a if isinstance(a, int) else fixed.get(a, n)
                for a, n in zip(i.axes[1:], shape, strict=True)
            )
            for i, shape in zip(profile.inputs, own, strict=True)
        ]
        self.is_resized = self.shapes != own
        row = sum(int(np.prod(shape)) for shape in self.shapes)
        axis, dims = profile.inputs[0].axes[0], {dim.name: dim for dim in profile.dims}
        if isinstance(axis, int) or axis in fixed:
            self.size = axis if isinstance(axis, int) else fixed[axis]
        else:
            fits = range(min(_BATCH, self.count, max(1, _VALUES_IN_A_BATCH // row)), 0, -1)
            self.size = next(filter(dims[axis].allows, fits), dims[axis].smallest)

    def _array(self, key: str) -> np.ndarray:
        array = self.example.array(key)
        return array[None] if array.ndim < self._ranks.get(key, 1) else array

    def places(self, first: int) -> np.ndarray:
        return np.asarray((first + np.arange(self.size)) % self.count)

    def inputs(self, places: np.ndarray) -> Any:
        arrays = []
        for key, each, shape in zip(
            self._profile.example_keys, self._profile.inputs, self.shapes, strict=True
        ):
            rows = np.array(self._array(key)[places])
            for axis, size in enumerate(shape, 1):
                if size != rows.shape[axis]:
                    rows = np.take(rows, np.arange(size), axis, mode="wrap")
            arrays.append(as_dtype(rows, each.dtype))
        return self._profile.pack(arrays)

    def expected(self, places: np.ndarray, own: list[Output]) -> list[Output]:
        """The recorded outputs if there are any, with the places and the spread of the model's."""
        if not (keys := self.example.expected) or self.is_resized:
            return own
        if len(keys) != len(own):
            raise UsageError(
                f"--expected names {len(keys)} of the model's {len(own)} outputs. Repeat it for"
                " each, in the model's order."
            )
        return [
            replace(output, values=self._answers("--expected", key, places, [output.values.shape]))
            for key, output in zip(keys, own, strict=True)
        ]

    def labels(self, places: np.ndarray, scores: np.ndarray) -> np.ndarray | None:
        if self.example.labels is None or self.is_resized:
            return None
        shapes = [scores.shape[:-1], (*scores.shape[:-1], 1), scores.shape]
        labels = self._answers("--labels", self.example.labels, places, shapes)
        is_one_hot = labels.shape == scores.shape and scores.shape[-1] > 1
        return labels.argmax(-1) if is_one_hot else labels.reshape(scores.shape[:-1])

    def _answers(
        self, flag: str, key: str, places: np.ndarray, shapes: Sequence[tuple[int, ...]]
    ) -> np.ndarray:
        array, wanted = self.example.array(key), [(self.count, *shape[1:]) for shape in shapes]
        if self.count == 1 and array.shape not in wanted:  # One sample, without its batch axis.
            array = array[None]
        if array.shape not in wanted or (flag == "--labels" and array.dtype.kind in "US"):
            raise UsageError(
                f"{flag} {key}: it holds {array.dtype} in the shape {array.shape}. Save numbers"
                f" in the shape {wanted[0]}, one row for each row of the inputs."
            )
        return np.array(array[places])


def check_answers(batches: Batches, own: list[Output]) -> None:
    """Refuses labels or recorded outputs that do not fit `own`, the first batch's outputs."""
    example = batches.example
    batches.expected(batches.places(0), own)
    if example.labels is not None or example.min_agreement is not None:
        if not has_scores(own, batches.size):
            raise UsageError(
                "--labels and --min-agreement are for a classifier, and this model's first output"
                " holds no scores for each row. Leave them out."
            )
        batches.labels(batches.places(0), own[0].values)


def has_scores(outputs: list[Output], rows: int) -> bool:
    first = outputs[0].values
    return first.dtype.kind == "f" and first.ndim > 1 and len(first) == rows
