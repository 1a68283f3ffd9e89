"""Errors, similarities and correlations of real numbers."""

from typing import Any

import numpy as np

from . import _data
from ._data import AXES, BATCH, dense, pair, signal
from ._table import RANKS, ROWS, Row, spread, table, weighted_mean

_AXIS = {"axis": [-1, 1]}
_AXES = {"axis": [-1, 1, (1, 2)]}


def _signed(rank: int, axis: Any = -1) -> Any:
    weighed = (BATCH,) if axis == (1, 2) else AXES[rank][:-1]
    return pair(dense(rank, signal(1, 0.5), axis), dense(rank, signal(0.7, 0.1), axis), weighed)


def _elements(rank: int = 2) -> Any:
    return pair(dense(rank, signal(1, 0.5)), dense(rank, signal(0.7, 0.1)), AXES[rank])


def _positive(rank: int) -> Any:
    truth, guess = (_data.changed(signal(0.3, offset), np.exp) for offset in (0.5, 0.1))
    return pair(dense(rank, truth), dense(rank, guess), AXES[rank][:-1])


def _error(cls: str, data: Any, error: Any) -> Row:
    def formula(y_true: Any, y_pred: Any) -> Any:
        return error(y_true, y_pred).mean(axis=-1)

    return Row(cls, data, formula, RANKS, averaged=True)


def _cosine(y_true: Any, y_pred: Any, axis: Any) -> Any:
    return (y_true * y_pred).sum(axis) / np.sqrt((y_true**2).sum(axis) * (y_pred**2).sum(axis))


def _covariance(a: Any, b: Any, axis: Any) -> Any:
    return (a * b).mean(axis) - a.mean(axis) * b.mean(axis)


def _pearson(y_true: Any, y_pred: Any, axis: Any) -> Any:
    return _covariance(y_true, y_pred, axis) / (y_true.std(axis) * y_pred.std(axis))


def _concordance(y_true: Any, y_pred: Any, axis: Any) -> Any:
    """Lin (1989): 1, less the squared error as a share of what it would be with no correlation."""
    error = np.square(y_true - y_pred).mean(axis)
    return 1 - error / (error + 2 * _covariance(y_true, y_pred, axis))


def _r2(y_true: Any, y_pred: Any, w: Any, class_aggregation: Any, num_regressors: int) -> Any:
    """Keras documents no score for a target that never changes, so there is none."""
    w = spread(w, y_true.shape)
    total = (w * (y_true - np.average(y_true, axis=0, weights=w)) ** 2).sum(axis=0)
    score = 1 - (w * (y_true - y_pred) ** 2).sum(axis=0) / total
    if class_aggregation:
        score = np.average(score, weights=total if "variance" in class_aggregation else None)
    rows = (w > 1e-6).any(axis=1).sum()
    freedom = rows - num_regressors - 1
    # With too few rows, Keras warns that it falls back to the plain score.
    return 1 - (1 - score) * (rows - 1) / freedom if freedom > 0 else score


CASES = table(
    _error("MeanSquaredError", _signed, lambda t, p: (t - p) ** 2),
    _error("MeanAbsoluteError", _signed, lambda t, p: abs(t - p)),
    _error("MeanAbsolutePercentageError", _positive, lambda t, p: 100 * abs(1 - p / t)),
    _error("MeanSquaredLogarithmicError", _positive, lambda t, p: np.log((t + 1) / (p + 1)) ** 2),
    _error("LogCoshError", _signed, lambda t, p: np.log(np.cosh(p - t))),
    _error("Poisson", _positive, lambda t, p: p - t * np.log(p)),
    Row(
        "RootMeanSquaredError",
        _elements,
        lambda y_true, y_pred, w: weighted_mean((y_true - y_pred) ** 2, w) ** 0.5,
        {"rank": [2, 3, 1]},
    ),
    Row("CosineSimilarity", _signed, _cosine, _AXIS | RANKS, averaged=True),
    *(
        Row(f"{who}Correlation", _signed, formula, _AXES | RANKS, averaged=True, function=function)
        for who, function, formula in [
            ("Pearson", "pearson_correlation", _pearson),
            ("Concordance", "concordance_correlation", _concordance),
        ]
    ),
    Row(
        "R2Score",
        _elements,
        _r2,
        {
            "class_aggregation": ["uniform_average", "variance_weighted_average", None],
            "num_regressors": [0, 2, ROWS - 1, 200],
        },
        # The adjustment counts rows, so a repeated row is not the same as a heavier one.
        lambda way, num_regressors: way == "repeated" and num_regressors > 0,
    ),
)
