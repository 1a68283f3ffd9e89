"""Sums up how an artifact differs from the model over an example, in a few bytes for each row."""

from collections import defaultdict

import numpy as np
from scipy import special

from ...records.observation import Batch, Output
from ...records.rows import PERCENTILES, ClassLoss, OutputErrors, Rows
from ...records.spread import distance
from .example_batches import Batches, has_scores

_NAMED_ROWS = 5
# So few columns are each a quantity of their own, such as the sides of a box. More are features.
_MOST_COLUMNS = 16


class _OutputTally:
    def __init__(self, place: str, is_classifier: bool) -> None:
        self._place, self._is_classifier = place, is_classifier
        self._rows, self._first = 0, np.zeros(0)
        self._sums: np.ndarray | float = 0.0  # Of each element: values, squares, squared errors.
        self.scale = 0.0
        self.are_probabilities = True
        self._classes: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(4))

    def add(self, want: Output, got: Output, kept: np.ndarray) -> np.ndarray:
        """Returns each row's largest error. `kept` marks the rows that are no filling."""
        gaps, values = distance(want.values, got.values), want.values
        if values.shape[:1] != kept.shape:  # An output that has no rows counts against all of them.
            gaps, values = (np.broadcast_to(a, (len(kept), *a.shape)) for a in (gaps, values))
        gaps, values = gaps[kept], values[kept]
        if values.dtype.kind == "f":
            values = np.where(np.isfinite(values), values, 0).astype("float64")
            self.scale = max(self.scale, float(np.abs(values).max(initial=0)))
            self._add_moments(values, gaps)
        else:  # Another integer or string is as wrong as the whole scale.
            self.scale = 1.0
            self._add_moments(np.zeros(values.shape), (gaps > 0).astype("float64"))
        self.are_probabilities &= has_scores([want], len(kept)) and _are_probabilities(values)
        if self.are_probabilities or (self._is_classifier and has_scores([want], len(kept))):
            chances = self.chances(values)
            top = np.sort(chances, -1)[..., -2:]
            self._add_classes(
                chances.argmax(-1), self.classes(got.values[kept]), top[..., 1] - top[..., 0]
            )
        elif values.dtype.kind in "iub" and values.max(initial=0) < 2**16:
            self._add_classes(values, got.values[kept], np.ones(values.shape))
        return np.asarray(gaps.reshape(len(gaps), -1).max(1, initial=0))

    def _add_moments(self, values: np.ndarray, gaps: np.ndarray) -> None:
        if not self._rows:
            self._first = values[0]  # Sums around it lose no digits to a large mean.
        if values.shape[1:] == self._first.shape:
            moved = values - self._first
            self._sums = self._sums + np.stack([moved, moved**2, gaps**2]).sum(1)
            self._rows += len(values)

    def chances(self, scores: np.ndarray) -> np.ndarray:
        """One for each class. A single score is that of the second of two classes."""
        if scores.shape[-1] == 1:
            second = scores if self.are_probabilities else special.expit(scores)
            return np.concatenate([1 - second, second], -1)
        return scores if self.are_probabilities else np.asarray(special.softmax(scores, -1))

    def classes(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(self.chances(scores).argmax(-1))

    def _add_classes(self, want: np.ndarray, got: np.ndarray, weights: np.ndarray) -> None:
        for label in np.unique(want):
            own = want == label
            lost = own & (got != want)
            self._classes[int(label)] += (
                own.sum(),
                lost.sum(),
                weights[own].sum(),
                weights[lost].sum(),
            )

    def result(self) -> OutputErrors:
        mean, square, error = np.asarray(self._sums) / self._rows
        variance, scale = np.maximum(square - mean**2, 0), self.scale or 1

        def roots(index: tuple[object, ...] = (...,)) -> tuple[float, float]:
            means = (np.mean(each[index]) if each.size else 0 for each in (error, variance))
            first, second = (float(min(np.sqrt(each) / scale, 1e30)) for each in means)
            return first, second

        width = 0 if self.are_probabilities or not mean.ndim else mean.shape[-1]
        columns = [roots((..., at)) for at in range(width)] if 1 < width <= _MOST_COLUMNS else []
        losses = [
            ClassLoss(label, int(rows), int(lost), float(weight), float(lost_weight))
            for label, (rows, lost, weight, lost_weight) in self._classes.items()
            if lost
        ]
        return OutputErrors(self._place, *roots(), columns, losses if self._classes else None)


def _are_probabilities(scores: np.ndarray) -> bool:
    sums_to_one = scores.shape[-1] == 1 or np.allclose(scores.sum(-1), 1, atol=0.02)
    return bool(sums_to_one and ((scores >= 0) & (scores <= 1)).all())


class Tally:
    def __init__(self, batches: Batches) -> None:
        self._batches, example = batches, batches.example
        self._is_asked = example.labels is not None or example.min_agreement is not None
        self._outputs: list[_OutputTally] = []
        self._errors: list[np.ndarray] = []  # For each batch: outputs by rows.
        self._places: list[np.ndarray] = []
        self._hits = np.zeros(3)  # Agreement, accuracy, and the reference's accuracy.
        self._has_scores = True

    def add(self, batch: Batch, places: np.ndarray) -> None:
        self._outputs = self._outputs or [
            _OutputTally(each.place, self._is_asked and not index)
            for index, each in enumerate(batch.expected)
        ]
        kept = places == batch.first + np.arange(len(places))
        if not kept.any():
            return
        triples = zip(self._outputs, batch.expected, batch.actual, strict=True)
        self._errors.append(
            np.array([t.add(want, got, kept) for t, want, got in triples], "float32")
        )
        self._places.append(places[kept])
        self._has_scores &= has_scores(batch.expected, len(places))
        if self._has_scores:
            want, got = batch.expected[0].values, batch.actual[0].values
            expected, actual = map(self._outputs[0].classes, (want, got))
            labels = self._batches.labels(places, want)
            for index, hits in enumerate(
                (actual == expected, actual == labels, expected == labels)
            ):
                self._hits[index] += hits.reshape(len(hits), -1).mean(1)[kept].sum()

    def result(self) -> Rows | None:
        if not self._errors:
            return None
        example, places = self._batches.example, np.concatenate(self._places)
        scales = np.array([[each.scale or 1] for each in self._outputs])
        # Another integer or string, or a new NaN, is as wrong as the whole scale.
        errors = np.nan_to_num(np.concatenate(self._errors, axis=1) / scales, posinf=1).max(0)
        worst = np.argsort(-errors, kind="stable")[:_NAMED_ROWS]
        agreement, accuracy, reference = map(float, self._hits / len(places))
        is_classifier = self._has_scores and (self._is_asked or self._outputs[0].are_probabilities)
        labelled = is_classifier and example.labels is not None and not self._batches.is_resized
        return Rows(
            len(places),
            {p: float(np.percentile(errors, p)) for p in PERCENTILES},
            [int(places[row]) for row in worst if errors[row]],
            agreement if is_classifier else None,
            accuracy if labelled else None,
            reference if labelled else None,
            bool(example.expected) and not self._batches.is_resized,
            example.min_agreement,
            [each.result() for each in self._outputs],
        )
