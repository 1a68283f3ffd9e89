"""Accuracies: how often a prediction is right."""

from typing import Any

import numpy as np

from . import _data
from ._data import AXES, dense, fixed, multi_hot, one_hot, pair, scores, sparse
from ._table import LABEL_TYPES, RANKS, Row, table

_K = {"k": [5, 2, 1]}
_FORMS = {"form": ["flat", "column"]}


def _two_ids(rank: int, label_type: str) -> Any:
    guess = sparse(rank, _data.winners(scores(one_hot)), label_type)
    return pair(sparse(rank, _data.ids(), label_type), guess, AXES[rank][:-1])


def _binary(rank: int, label_type: str) -> Any:
    truth = dense(rank, fixed(multi_hot), dtype=label_type)
    return pair(truth, dense(rank, scores(multi_hot)), AXES[rank])


def _categorical(rank: int, label_type: str) -> Any:
    truth = dense(rank, fixed(one_hot), dtype=label_type)
    return pair(truth, dense(rank, _data.logits(scores(one_hot))), AXES[rank][:-1])


def _sparse(rank: int, label_type: str, form: str, from_sorted_ids: bool = False) -> Any:
    guess = dense(rank, scores(one_hot))
    if from_sorted_ids:
        guess = dense(rank, _data.changed(guess.values, lambda x: np.argsort(-x)), dtype="int32")
    return pair(sparse(rank, _data.ids(), label_type, form == "column"), guess, AXES[rank][:-1])


def _in_top(y_true: np.ndarray, y_pred: np.ndarray, k: int, from_sorted_ids: bool = False) -> Any:
    best = (y_pred if from_sorted_ids else np.argsort(-y_pred))[..., :k]
    hits = (best == y_true.reshape(*best.shape[:-1], 1)).any(axis=-1)
    return hits.reshape(y_true.shape) * 1.0


def _row(cls: str, function: str, data: Any, formula: Any, **vary: Any) -> Row:
    vary = vary | RANKS | LABEL_TYPES
    return Row(cls, data, formula, vary, averaged=True, function=function, exact=True)


# Keras does not say how these count equal scores, or a score on the threshold, so there are none.
CASES = table(
    _row("Accuracy", "", _two_ids, lambda y_true, y_pred: (y_true == y_pred) * 1.0),
    _row(
        "BinaryAccuracy",
        "binary_accuracy",
        _binary,
        lambda y_true, y_pred, threshold: (y_true == (y_pred > threshold)) * 1.0,
        threshold=[0.5, 0.3],
    ),
    _row(
        "CategoricalAccuracy",
        "categorical_accuracy",
        _categorical,
        lambda y_true, y_pred: _in_top(y_true.argmax(axis=-1), y_pred, 1),
    ),
    _row(
        "SparseCategoricalAccuracy",
        "sparse_categorical_accuracy",
        _sparse,
        lambda y_true, y_pred: _in_top(y_true, y_pred, 1).reshape(y_pred.shape[:-1]),
        **_FORMS,
    ),
    _row(
        "TopKCategoricalAccuracy",
        "top_k_categorical_accuracy",
        _categorical,
        lambda y_true, y_pred, k: _in_top(y_true.argmax(axis=-1), y_pred, k),
        **_K,
    ),
    _row(
        "SparseTopKCategoricalAccuracy",
        "sparse_top_k_categorical_accuracy",
        _sparse,
        _in_top,
        **_K,
        from_sorted_ids=[False, True],
        **_FORMS,
    ),
)
