"""Class weights, and the loss and the accuracy that Keras chooses for each form of label."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine
from conformance.layers._routines import functions

from ._model import BATCH_SIZE, RATE, gathered, linear, outcome
from ._reference import Reference, Totals, in_batches
from ._sources import arrays, py_dataset, split, tf_data

LABELS = [0, 2, 1, 3, 1, 0, 3, 2]
# A class that is left out weighs 1, whether it lies between the others or beyond them.
CLASS_WEIGHT = {2: 2.5, 0: 0.3}


def one_hot() -> Any:
    return np.eye(4, dtype="float32")[LABELS]


def sparse() -> Any:
    return np.array(LABELS, "int32")


def binary() -> Any:
    return np.array(LABELS, "float32")[:, None] % 2


def from_arrays(model: Any, data: Any, source: Any = arrays) -> Any:
    given = source(data, BATCH_SIZE)
    return model.fit(**given, class_weight=CLASS_WEIGHT, shuffle=False, verbose=0).history


def from_tf_data(model: Any, data: Any) -> Any:
    return from_arrays(model, data, tf_data)


def from_py_dataset(model: Any, data: Any) -> Any:
    return from_arrays(model, data, py_dataset)


def batch_by_batch(model: Any, data: Any) -> Any:
    args = {"class_weight": CLASS_WEIGHT, "return_dict": True}
    return gathered([model.train_on_batch(*batch, **args) for batch in split(data, BATCH_SIZE)])


def classify(x: Any, kernel: Any, bias: Any, labels: Any, train: Any) -> Any:
    model = linear(kernel, bias, activation="sigmoid" if len(bias) == 1 else "softmax")
    model.compile(keras.optimizers.SGD(RATE), "crossentropy", weighted_metrics=["accuracy"])
    logs = train(model, (x, labels()))
    # An accuracy of zero is as telling as any other, but an output of zeros is inconclusive.
    return outcome({**logs, "accuracy": np.add(logs["accuracy"], 1)}, model.weights)


def _classify(x: Any, kernel: Any, bias: Any, labels: str, train: str) -> Any:
    classes = np.array(LABELS) % (2 if labels == "binary" else 4)
    w = np.array([CLASS_WEIGHT.get(label, 1.0) for label in classes])

    def forward(weights: Any, state: None, rows: np.ndarray, training: bool) -> tuple[Totals, None]:
        logits = x[rows] @ weights[0] + weights[1]
        if labels == "binary":
            logits = np.hstack([np.zeros_like(logits), logits])
        losses = np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(rows)), classes[rows]]
        hits = logits.argmax(axis=1) == classes[rows]
        return {
            "loss": (w[rows] @ losses, len(rows)),
            "accuracy": (w[rows] @ (hits + 1), w[rows].sum()),
        }, None

    reference, batches = Reference(forward, [kernel, bias]), in_batches(len(x), BATCH_SIZE)
    groups = [[rows] for rows in batches] if train == "batch_by_batch" else [batches]
    return reference.outcome([reference.run(group, True) for group in groups])


CASES = Table(
    [
        routine(
            classify,
            "class_weight",
            {
                "x": Tensor(len(LABELS), 3),
                "kernel": lambda labels: Tensor(3, 1 if labels == "binary" else 4),
                "bias": lambda labels: Tensor(1 if labels == "binary" else 4),
            },
            vary={
                "labels": functions(one_hot, sparse, binary),
                "train": functions(from_arrays, from_tf_data, from_py_dataset, batch_by_batch),
            },
            formula=_classify,
            differentiable=False,
        )
    ]
)
