"""Metrics of a binary confusion matrix: its counts, their ratios, and the best of one ratio."""

from typing import Any

import numpy as np

from ._counts import FORMS, binary, count
from ._table import LABEL_TYPES, Row, spread, table

# Keras has a faster method for thresholds that are evenly spaced from 0 to 1.
_THRESHOLDS = [None, [0.7, 0.1, 0.3], 0.6, [0.0, 0.25, 0.5, 0.75, 1.0], (0.7, 0.1, 0.3)]
_CLASS = {"class_id": [None, 2, 0]}
_DATA = {"rank": [2, 3, 1], **FORMS, **LABEL_TYPES}


def _illegal(rank: int, form: str, weighting: str | None, **args: Any) -> bool:
    top_k, class_id = args.get("top_k"), args.get("class_id")
    return (
        (rank == 1 and (top_k, class_id) != (None, None))
        or (form == "quarters" and top_k is not None)  # Equal scores have no order.
        or (rank == 3 and weighting in ("rows", "twos"))  # Weights must have the labels' rank.
    )


def _at_thresholds(cls: str, statistic: str, **vary: Any) -> Row:
    def formula(y_true: Any, y_pred: Any, w: Any, thresholds: Any, **args: Any) -> Any:
        if top_k := args.get("top_k"):
            y_pred = np.where(y_pred >= np.sort(y_pred)[..., -top_k, None], y_pred, -np.inf)
        if thresholds is None:
            thresholds = -np.inf if top_k else 0.5
        counts = count(y_true, y_pred, spread(w, y_true.shape), thresholds, args.get("class_id"))
        return getattr(counts, statistic).reshape(np.shape(thresholds))

    vary = {"thresholds": _THRESHOLDS, **vary, **_DATA}
    return Row(cls, binary, formula, vary, _illegal, exact=True)


def _best(cls: str, wanted: str, held: str) -> Row:
    def formula(y_true: Any, y_pred: Any, w: Any, num_thresholds: int, **args: Any) -> Any:
        thresholds = np.linspace(0, 1, num_thresholds) if num_thresholds > 1 else 0.5
        counts = count(y_true, y_pred, spread(w, y_true.shape), thresholds, args["class_id"])
        return getattr(counts, wanted)[getattr(counts, held) >= args[held]].max(initial=0)

    def illegal(**args: Any) -> bool:
        # A single threshold may miss the higher bound, and the result is then 0.
        return (args["num_thresholds"] == 1 and args[held] > 0.5) or _illegal(**args)

    # A ratio of the counts can equal the first bound exactly, and cannot round to the second.
    vary: dict[str, Any] = {held: [0.5, 0.618034], "num_thresholds": [200, 5, 1], **_CLASS, **_DATA}
    return Row(cls, binary, formula, vary, illegal, exact=True)


CASES = table(
    _at_thresholds("TruePositives", "tp"),
    _at_thresholds("FalsePositives", "fp"),
    _at_thresholds("FalseNegatives", "fn"),
    _at_thresholds("TrueNegatives", "tn"),
    _at_thresholds("Precision", "precision", top_k=[None, 2], **_CLASS),
    _at_thresholds("Recall", "recall", top_k=[None, 2], **_CLASS),
    _best("SensitivityAtSpecificity", "sensitivity", "specificity"),
    _best("SpecificityAtSensitivity", "specificity", "sensitivity"),
    _best("PrecisionAtRecall", "precision", "recall"),
    _best("RecallAtPrecision", "recall", "precision"),
)
