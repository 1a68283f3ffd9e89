"""Crossentropies and hinges as metrics. The losses' own family has the edges of their domains."""

from typing import Any

import numpy as np
import scipy.special

from . import _data
from ._data import AXES, CLASSES, dense, fixed, multi_hot, one_hot, pair, scores, sparse
from ._table import LABEL_TYPES, RANKS, Row, spread, table, weighted_mean

_LOGITS = {"from_logits": [False, True]}
_SMOOTHING = {"label_smoothing": [0, 0.2]}
_AXIS = {"axis": [-1, 1]}


def _binary(rank: int, label_type: str, from_logits: bool = True, form: str = "binary") -> Any:
    labels = _data.changed(fixed(multi_hot), lambda x: 2 * x - 1 if form == "signed" else x)
    guess = _data.logits(scores(multi_hot)) if from_logits else scores(multi_hot)
    return pair(dense(rank, labels, dtype=label_type), dense(rank, guess), AXES[rank][:-1])


def _categorical(rank: int, label_type: str, from_logits: bool = True, axis: int = -1) -> Any:
    guess = dense(rank, (_data.logits if from_logits else _data.shares)(scores(one_hot)), axis)
    return pair(dense(rank, fixed(one_hot), axis, label_type), guess, AXES[rank][:-1])


def _sparse(rank: int, label_type: str, from_logits: bool, axis: int, ignore_class: Any) -> Any:
    truth = sparse(rank, _data.ids(ignore_class), label_type)
    return _categorical(rank, label_type, from_logits, axis) | {"y_true": truth}


def _distributions(rank: int) -> Any:
    shares = dense(rank, _data.shares(scores(one_hot)))
    return pair(shares, shares, AXES[rank][:-1])


def _binary_entropy(y_true: Any, y_pred: Any, from_logits: bool, label_smoothing: float) -> Any:
    p = scipy.special.expit(y_pred) if from_logits else y_pred
    target = y_true + label_smoothing * (0.5 - y_true)
    return -np.mean(target * np.log(p) + (1 - target) * np.log(1 - p), axis=-1)


def _entropy(y_true: Any, y_pred: Any, from_logits: bool, axis: int, label_smoothing: float) -> Any:
    logs = scipy.special.log_softmax(y_pred, axis) if from_logits else np.log(y_pred)
    return -np.sum((y_true + label_smoothing * (1 / CLASSES - y_true)) * logs, axis)


def _sparse_entropy(y_true: Any, y_pred: Any, w: Any, axis: int, **args: Any) -> Any:
    ids = np.rint(y_true).astype(int)
    each = _entropy(
        np.moveaxis(np.eye(CLASSES)[ids], -1, axis), y_pred, args["from_logits"], axis, 0
    )
    return weighted_mean(each, spread(w, ids.shape) * (ids != args["ignore_class"]))


def _hinge(cls: str, power: int) -> Row:
    def formula(y_true: Any, y_pred: Any) -> Any:
        margin = np.where(y_true > 0.5, y_pred, -y_pred)
        return np.mean(np.maximum(1 - margin, 0) ** power, axis=-1)

    return _row(cls, _binary, formula, {"form": ["binary", "signed"]})


def _categorical_hinge(y_true: Any, y_pred: Any) -> Any:
    """As the loss documents it, the best wrong score is never below 0."""
    right, wrong = (y_true * y_pred).sum(axis=-1), ((1 - y_true) * y_pred).max(axis=-1)
    return np.maximum(1 + wrong - right, 0)


def _row(cls: str, data: Any, formula: Any, vary: Any, averaged: bool = True) -> Row:
    return Row(cls, data, formula, vary | RANKS | LABEL_TYPES, averaged=averaged)


CASES = table(
    _row("BinaryCrossentropy", _binary, _binary_entropy, _LOGITS | _SMOOTHING),
    _row("CategoricalCrossentropy", _categorical, _entropy, _LOGITS | _SMOOTHING | _AXIS),
    _row(
        "SparseCategoricalCrossentropy",
        _sparse,
        _sparse_entropy,
        {**_LOGITS, "ignore_class": [None, 2, -1], **_AXIS},
        averaged=False,
    ),
    Row(
        "KLDivergence",
        _distributions,
        lambda y_true, y_pred: scipy.special.rel_entr(y_true, y_pred).sum(axis=-1),
        RANKS,
        averaged=True,
    ),
    _hinge("Hinge", 1),
    _hinge("SquaredHinge", 2),
    _row("CategoricalHinge", _categorical, _categorical_hinge, {}),
)
