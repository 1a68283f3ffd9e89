"""F-scores and intersection over union: how far the predicted classes overlap the true ones."""

from typing import Any

import numpy as np

from . import _data
from ._counts import FORMS, binary, count
from ._data import AXES, CLASSES, dense, fixed, one_hot, pair, scores, sparse
from ._table import LABEL_TYPES, RANKS, Row, spread, table


def _f_score(y_true: Any, y_pred: Any, w: Any, average: Any, threshold: Any, **args: Any) -> Any:
    said = y_pred > threshold if threshold else y_pred == y_pred.max(axis=-1, keepdims=True)
    labels = [None] if average == "micro" else range(CLASSES)
    counts = [count(y_true, said, spread(w, said.shape), 0.5, label) for label in labels]
    tp, fp, fn = np.array([(c.tp, c.fp, c.fn) for c in counts])[..., 0].T
    squared = args.get("beta", 1) ** 2
    each = (1 + squared) * tp / ((1 + squared) * tp + squared * fn + fp)
    return np.average(each, weights=tp + fn if average == "weighted" else None) if average else each


def _f_row(cls: str, **vary: Any) -> Row:
    def illegal(threshold: Any, form: str) -> bool:
        return threshold is None and form == "quarters"  # Equal scores have no argmax.

    vary |= {"average": [None, "weighted", "micro", "macro"], "threshold": [None, 0.3, 0.5]}
    return Row(cls, binary, _f_score, vary | FORMS | LABEL_TYPES, illegal, exact=True)


def _mean_iou(truth: Any, guess: Any, w: Any, classes: Any) -> Any:
    """A class that is neither true nor predicted anywhere is left out."""
    both = np.array([w[(truth == c) & (guess == c)].sum() for c in classes])
    either = np.array([w[(truth == c) | (guess == c)].sum() for c in classes])
    return np.mean(both[either > 0] / either[either > 0])


def _maps(rank: int, axis: int, ignore_class: Any, sparse_y_pred: bool, **args: Any) -> Any:
    # Keras does not say whether an ignored class counts where it is predicted, so it never is.
    guess = _data.changed(scores(one_hot), lambda x: x * (np.arange(CLASSES) < CLASSES - 1))
    return pair(
        sparse(rank, _data.ids(ignore_class))
        if args.get("sparse_y_true")
        else dense(rank, fixed(one_hot), axis),
        sparse(rank, _data.winners(guess)) if sparse_y_pred else dense(rank, guess, axis),
        AXES[rank][:-1],
    )


def _iou(y_true: Any, y_pred: Any, w: Any, axis: int, num_classes: int, **args: Any) -> Any:
    truth = y_true if args.get("sparse_y_true") else y_true.argmax(axis)
    guess = y_pred if args["sparse_y_pred"] else y_pred.argmax(axis)
    w = spread(w, truth.shape) * (truth != args["ignore_class"])
    return _mean_iou(truth, guess, w, args.get("target_class_ids", range(num_classes)))


def _illegal(rank: int, weighting: Any, ignore_class: Any, sparse_y_true: bool = False) -> bool:
    # Weights must have the rank of the labels, and only an id can be a class that does not exist.
    return (rank == 3 and weighting in ("rows", "twos")) or (
        not sparse_y_true and (weighting == "column" or ignore_class == -1)
    )


_DTYPES: dict[str, Any] = {"dtype": [None, "float32"]}
_TARGETS = {"target_class_ids": [[1], (4, 0, 5, 2)]}
_BINARY: dict[str, Any] = {
    "target_class_ids": [(0, 1), [1], [0]],
    "threshold": [0.5, 0.3],
    "rank": [1, 2],
}
_SPARSE = {"sparse_y_true": [True, False], "sparse_y_pred": [True, False]}


def _iou_row(cls: str, **vary: Any) -> Row:
    shared: dict[str, Any] = {
        "num_classes": [CLASSES, 8],
        "ignore_class": [None, CLASSES - 1, -1],
        "axis": [-1, 1],
    }
    return Row(cls, _maps, _iou, vary | shared | _DTYPES | RANKS, _illegal, exact=True)


CASES = table(
    _f_row("F1Score"),
    _f_row("FBetaScore", beta=[1.0, 2.5, 0.5]),
    _iou_row("IoU", **_TARGETS, **_SPARSE),
    _iou_row("MeanIoU", **_SPARSE),
    _iou_row("OneHotIoU", **_TARGETS, sparse_y_pred=[False, True]),
    _iou_row("OneHotMeanIoU", sparse_y_pred=[False, True]),
    Row(
        "BinaryIoU",
        binary,
        lambda y_true, y_pred, w, threshold, target_class_ids: _mean_iou(
            y_true, y_pred >= threshold, spread(w, y_true.shape), target_class_ids
        ),
        _BINARY | _DTYPES | FORMS | LABEL_TYPES,
        lambda rank, weighting: rank == 2 and weighting in ("rows", "twos"),
        exact=True,
    ),
)
