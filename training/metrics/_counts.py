"""The confusion matrix of a binary classifier, and the data that fills it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _data
from ._data import AXES, dense, fixed, multi_hot, pair, scores

# Scores keep away from every threshold, or are exact quarters, of which many lie on one.
FORMS = {"form": ["apart", "quarters"]}


def binary(form: str, label_type: str, rank: int = 2, from_logits: bool = False) -> Any:
    guess = _data.quarters(scores(multi_hot)) if form == "quarters" else scores(multi_hot)
    truth = dense(rank, fixed(multi_hot), dtype=label_type)
    return pair(truth, dense(rank, _data.logits(guess) if from_logits else guess), AXES[rank])


def ratio(part: Any, whole: Any) -> Any:
    """A share of nothing is 0."""
    return part / np.where(whole == 0, np.inf, whole)


@dataclass(frozen=True)
class Counts:
    """Each is a sum of weights, for each threshold."""

    tp: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    tn: np.ndarray

    @property
    def precision(self) -> Any:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> Any:
        return ratio(self.tp, self.tp + self.fn)

    sensitivity = recall

    @property
    def specificity(self) -> Any:
        return ratio(self.tn, self.tn + self.fp)


def count(y_true: Any, y_pred: Any, w: Any, thresholds: Any, class_id: int | None = None) -> Counts:
    """A prediction is positive if it is above the threshold. `w` has the shape of the labels."""
    kept = slice(None) if class_id is None else class_id
    real, score, weight = (np.ravel(x[..., kept]) for x in (y_true == 1, y_pred, w))
    said = score > np.reshape(thresholds, (-1, 1))
    cells = [said & real, said & ~real, ~said & real, ~said & ~real]
    return Counts(*(cell @ weight for cell in cells))
