"""Runs every row of `--example` through a model and its artifact, one batch at a time."""

import gc
import heapq
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...cases.weights_and_inputs import as_dtype
from ...errors import UsageError
from ...judge.compare import Reference, compare_shapes
from ...judge.example_rows import compare_batch
from ...records.observation import Batch, Failure, Observation, Output
from ...records.rows import PERCENTILES, Rows
from ...records.spread import distance
from ...worker.attempt import attempt
from ...worker.observe import with_own_spread
from ...worker.seeded_model import SeededModel
from ..example import Example
from ..profile import ModelProfile

_BATCH, _VALUES_IN_A_BATCH = 32, 2**20
_KEPT_BATCHES, _NAMED_ROWS = 3, 5


class Batches:
    """The example in batches of one size. The last is filled up with the first rows."""

    def __init__(self, profile: ModelProfile, example: Example) -> None:
        self._profile, self.example = profile, example
        self._ranks = {
            key: len(each.axes)
            for key, each in zip(profile.example_keys, profile.inputs, strict=True)
        }
        self.count = len(self._array(profile.example_keys[0]))
        self.shapes = [self._array(key).shape[1:] for key in profile.example_keys]
        row = sum(int(np.prod(shape)) for shape in self.shapes)
        axis, dims = profile.inputs[0].axes[0], {dim.name: dim for dim in profile.dims}
        if isinstance(axis, int):
            self.size = axis
        else:
            fits = range(min(_BATCH, self.count, max(1, _VALUES_IN_A_BATCH // row)), 0, -1)
            self.size = next(filter(dims[axis].allows, fits), dims[axis].smallest)

    def _array(self, key: str) -> np.ndarray:
        array = self.example.array(key)
        return array[None] if array.ndim < self._ranks.get(key, 1) else array

    def _cut(self, array: np.ndarray, first: int) -> np.ndarray:
        return np.array(array[(first + np.arange(self.size)) % self.count])

    def rows(self, key: str, first: int) -> np.ndarray:
        return self._cut(self._array(key), first)

    def inputs(self, first: int) -> Any:
        pairs = zip(self._profile.example_keys, self._profile.inputs, strict=True)
        return self._profile.pack([as_dtype(self.rows(k, first), i.dtype) for k, i in pairs])

    def expected(self, first: int, own: list[Output]) -> list[Output]:
        """The recorded outputs if there are any, with the places and the spread of the model's."""
        if not (keys := self.example.expected):
            return own
        if len(keys) != len(own):
            raise UsageError(
                f"--expected names {len(keys)} of the model's {len(own)} outputs. Repeat it for"
                " each, in the model's order."
            )
        return [
            replace(output, values=self._answers("--expected", key, first, [output.values.shape]))
            for key, output in zip(keys, own, strict=True)
        ]

    def labels(self, first: int, scores: np.ndarray) -> np.ndarray | None:
        if self.example.labels is None:
            return None
        shapes = [scores.shape[:-1], (*scores.shape[:-1], 1), scores.shape]
        labels = self._answers("--labels", self.example.labels, first, shapes)
        is_one_hot = labels.shape == scores.shape and scores.shape[-1] > 1
        return labels.argmax(-1) if is_one_hot else labels.reshape(scores.shape[:-1])

    def _answers(
        self, flag: str, key: str, first: int, shapes: Sequence[tuple[int, ...]]
    ) -> np.ndarray:
        array, wanted = self.example.array(key), [(self.count, *shape[1:]) for shape in shapes]
        if self.count == 1 and array.shape not in wanted:  # One sample, without its batch axis.
            array = array[None]
        if array.shape not in wanted or (flag == "--labels" and array.dtype.kind in "US"):
            raise UsageError(
                f"{flag} {key}: it holds {array.dtype} in the shape {array.shape}. Save numbers"
                f" in the shape {wanted[0]}, one row for each row of the inputs."
            )
        return self._cut(array, first)


def check_answers(batches: Batches, own: list[Output]) -> None:
    """Refuses labels or recorded outputs that do not fit `own`, the first batch's outputs."""
    example = batches.example
    batches.expected(0, own)
    if example.labels is not None or example.min_agreement is not None:
        if not _has_scores(own, batches.size):
            raise UsageError(
                "--labels and --min-agreement are for a classifier, and this model's first output"
                " holds no scores for each row. Leave them out."
            )
        batches.labels(0, own[0].values)


def compare_rows(
    seeded: SeededModel,
    call: Callable[[Any], Any],
    batches: Batches,
    profile: ModelProfile,
    seen: Observation,
) -> Observation:
    """Keeps each row's error, and the outputs of the few batches that are furthest off."""
    tally, worst = _Tally(batches), list[tuple[float, int, Batch]]()
    anchor = [each.outputs for each in seen.calls]
    for first in range(0, batches.count, batches.size):
        # A call leaves its tensors in cycles, and a worker's collector seldom runs by itself.
        gc.collect(0)
        batch = Batch(first, min(batches.size, batches.count - first))
        inputs = batches.inputs(first)
        if isinstance(own := attempt("run", seeded.run, inputs), Failure):
            return replace(seen, batches=[replace(batch, failure=own)])
        batch = replace(batch, expected=batches.expected(first, own))
        if isinstance(actual := attempt("run", seeded.run, inputs, call), Failure):
            return replace(seen, batches=[replace(batch, failure=actual)])
        batch = replace(batch, actual=actual)
        if compare_shapes(actual, batch.expected).differs:
            return replace(seen, batches=[batch])
        tally.add(batch)
        if seen.compression == "int8" or (share := _share(batch, anchor, profile)) <= 1:
            continue
        if profile.tolerance is None:  # Only now is the costly spread worth measuring.
            spread = with_own_spread(seeded, None, inputs, own, profile.precision)
            batch = replace(batch, expected=batches.expected(first, spread))
            share = _share(batch, anchor, profile)
        worst = heapq.nlargest(_KEPT_BATCHES, [*worst, (share, -first, batch)])
    return replace(seen, rows=tally.result(), batches=[batch for *_, batch in worst])


def _share(batch: Batch, anchor: list[list[Output] | None], profile: ModelProfile) -> float:
    own = Reference("", anchor, profile.precision)
    return compare_batch(batch, own, profile.tolerance, profile.resolution).share


def _has_scores(outputs: list[Output], rows: int) -> bool:
    first = outputs[0].values
    return first.dtype.kind == "f" and first.ndim > 1 and len(first) == rows


def _classes(scores: np.ndarray, threshold: float) -> np.ndarray:
    return scores.argmax(-1) if scores.shape[-1] > 1 else (scores[..., 0] > threshold).astype(int)


class _Tally:
    def __init__(self, batches: Batches) -> None:
        self._batches = batches
        self._errors: list[np.ndarray] = []  # For each batch: outputs by rows.
        self._scales: list[list[float]] = []
        self._hits = np.zeros(3)  # Agreement, accuracy, and the reference's accuracy.
        self._has_scores = self._are_probabilities = True

    def add(self, batch: Batch) -> None:
        size, errors, scales = self._batches.size, [], []
        for want, got in zip(batch.expected, batch.actual, strict=True):
            gaps = distance(want.values, got.values)
            # An output that has no rows counts against every row of its batch.
            by_row = gaps.reshape(size, -1) if gaps.shape[:1] == (size,) else gaps.reshape(1, -1)
            errors.append(np.broadcast_to(by_row.max(1, initial=0), size)[: batch.count])
            numbers = want.values if want.values.dtype.kind in "fc" else np.ones(1)
            scales.append(float(np.abs(numbers[np.isfinite(numbers)]).max(initial=0)))
        self._errors.append(np.array(errors, "float32"))
        self._scales.append(scales)
        self._has_scores &= _has_scores(batch.expected, size)
        if self._has_scores:
            self._count_classes(batch)

    def _count_classes(self, batch: Batch) -> None:
        want, got = (each[0].values for each in (batch.expected, batch.actual))
        sums_to_one = want.shape[-1] == 1 or np.allclose(want.sum(-1), 1, atol=0.02)
        self._are_probabilities &= bool(sums_to_one and ((want >= 0) & (want <= 1)).all())
        threshold = 0.5 * self._are_probabilities  # A single score is a probability or a logit.
        expected, actual = (_classes(each, threshold) for each in (want, got))
        labels = self._batches.labels(batch.first, want)
        for index, hits in enumerate((actual == expected, actual == labels, expected == labels)):
            self._hits[index] += hits.reshape(len(hits), -1).mean(1)[: batch.count].sum()

    def result(self) -> Rows:
        example, count = self._batches.example, self._batches.count
        scales = np.max(self._scales, axis=0)[:, None]
        shares = np.concatenate(self._errors, axis=1) / np.where(scales, scales, 1)
        # Another integer or string, or a new NaN, is as wrong as the whole scale.
        errors = np.nan_to_num(shares, posinf=1).max(0)
        worst = np.argsort(-errors, kind="stable")[:_NAMED_ROWS]
        agreement, accuracy, reference = map(float, self._hits / count)
        labelled = self._has_scores and example.labels is not None
        asked = labelled or example.min_agreement is not None
        return Rows(
            count,
            {p: float(np.percentile(errors, p)) for p in PERCENTILES},
            [int(row) for row in worst if errors[row]],
            agreement if self._has_scores and (asked or self._are_probabilities) else None,
            accuracy if labelled else None,
            reference if labelled else None,
            bool(example.expected),
            example.min_agreement,
        )
