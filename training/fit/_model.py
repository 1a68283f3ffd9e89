"""The small model that most of the family trains, and the ways of compiling it."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values

RATE = 0.05
# No batch size divides the rows, so the last batch is short.
ROWS, BATCH_SIZE = 11, 4

PARAMETERS = {"kernel": Tensor(3, 2), "bias": Tensor(2)}
SAMPLE_WEIGHTS = Tensor(ROWS, values=values.uniform(0.2, 2))
REGRESSION = {"x": Tensor(ROWS, 3), "y": Tensor(ROWS, 2), "w": SAMPLE_WEIGHTS, **PARAMETERS}


def linear(kernel: Any, bias: Any, **args: Any) -> Any:
    model = keras.Sequential([keras.Input(kernel.shape[:1]), keras.layers.Dense(len(bias), **args)])
    model.set_weights([kernel, bias])
    return model


def compiled(model: Any, **args: Any) -> Any:
    optimizer = keras.optimizers.SGD(RATE)
    model.compile(optimizer, "mse", metrics=["mae"], weighted_metrics=["mse"], **args)
    return model


def outcome(logs: dict[str, Any], variables: Any) -> dict[str, Any]:
    """The weights are one output, so that one which ends near zero does not set its own scale."""
    return {
        "logs": {name: np.array(logs[name], ndmin=1) for name in sorted(logs)},
        "weights": np.concatenate([variable.numpy() for variable in variables], axis=None),
    }


def gathered(logs: list[dict[str, float]]) -> dict[str, list[float]]:
    """The logs of several calls, in the form of a history."""
    return {name: [each[name] for each in logs] for name in logs[0]}


def by_default() -> dict[str, bool]:
    return {}


def eagerly() -> dict[str, bool]:
    return {"run_eagerly": True}


def without_xla() -> dict[str, bool]:
    return {"jit_compile": False}


def with_xla() -> dict[str, bool]:
    """On torch the flag means `torch.compile`, which is not XLA and takes too long."""
    return {"jit_compile": keras.config.backend() != "torch"}
