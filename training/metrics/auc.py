"""The area under a classifier's curve, through the points that the thresholds give."""

from typing import Any

import numpy as np
import scipy.integrate
import scipy.special

from ._counts import FORMS, Counts, binary, count, ratio
from ._data import CLASSES
from ._table import LABEL_TYPES, Row, spread, table


def _interpolated_precision(c: Counts) -> Any:
    """Davis and Goadrich (2006): the counts change linearly between two points, not their ratio."""

    def precision(t: float, tp: float, fp: float, more_tp: float, more_fp: float) -> float:
        return (tp + t * more_tp) / (tp + fp + t * (more_tp + more_fp))

    pieces = zip(c.tp, c.fp, np.diff(c.tp), np.diff(c.fp), strict=False)
    areas = [p[2] * scipy.integrate.quad(precision, 0, 1, p)[0] for p in pieces if p[2]]
    return sum(areas) / c.tp[-1]


def _gains(c: Counts) -> Any:
    """Flach and Kull (2015). The curve starts at (0, 1), and no gain of recall is below 0."""
    base = c.tp[-1] / (c.tp[-1] + c.fp[-1])
    recall, precision = (ratio(x - base, (1 - base) * x) for x in (c.recall, c.precision))
    return np.maximum(recall, 0), np.where(c.tp == 0, 1, precision)


def _area(c: Counts, curve: str, summation_method: str) -> Any:
    if (curve, summation_method) == ("PR", "interpolation"):
        return _interpolated_precision(c)
    points = {"ROC": (1 - c.specificity, c.recall), "PR": (c.recall, c.precision)}
    x, y = points.get(curve) or _gains(c)
    height: Any = {"interpolation": np.mean, "minoring": np.min, "majoring": np.max}
    return np.diff(x) @ height[summation_method]([y[:-1], y[1:]], axis=0)


def _auc(y_true: Any, y_pred: Any, w: Any, label_weights: Any, **args: Any) -> Any:
    inner = args["thresholds"] or np.linspace(0, 1, args["num_thresholds"])[1:-1]
    falling = [np.inf, *sorted(inner, reverse=True), -np.inf]
    y_pred = scipy.special.expit(y_pred) if args["from_logits"] else y_pred

    def area(weights: Any, label: int | None = None) -> Any:
        counts = count(y_true, y_pred, weights, falling, label)
        return _area(counts, args["curve"], args["summation_method"])

    w = spread(w, y_true.shape)
    if args["multi_label"]:
        return np.average([area(w, label) for label in range(CLASSES)], weights=label_weights)
    return area(w * np.array(label_weights or 1))


def _illegal(rank: int, form: str, multi_label: bool, **args: Any) -> bool:
    return bool(
        (args["num_labels"] and not multi_label)
        or (rank == 1 and (multi_label or args["label_weights"]))
        or (form == "quarters" and args["from_logits"])  # A sigmoid rounds.
    )


_VARY: dict[str, list[Any]] = {
    "num_thresholds": [200, 5],
    "curve": ["ROC", "PR", "PRGAIN"],
    "summation_method": ["interpolation", "majoring", "minoring"],
    "thresholds": [None, [0.7, 0.1, 0.3], [0.25, 0.5, 0.75]],
    "multi_label": [False, True],
    "num_labels": [None, CLASSES],
    "label_weights": [None, [0.5, 2.0, 0.0, 1.0, 3.0, 0.25]],
    "from_logits": [False, True],
    "rank": [2, 1],
    **FORMS,
    **LABEL_TYPES,
}
# Each curve, and each kind of thresholds, has its own code for several labels and their weights.
_TOGETHER = [
    ("curve", "summation_method", "multi_label", "label_weights"),
    ("thresholds", "multi_label", "label_weights"),
]

CASES = table(Row("AUC", binary, _auc, _VARY, _illegal, exact=True, together=_TOGETHER))
