"""Freezing a `TernaryDense` packs its kernel, and changes no output."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine

from ._reloads import COPIES, FILES, model_of
from ._rounding import off_ties


def frozen(x: Any, kernel: Any, bias: Any, copy: Any, **args: Any) -> Any:
    layer = keras.layers.TernaryDense(len(bias), **args)
    layer.build(x.shape)
    layer.set_weights([kernel, bias] if args["use_bias"] else [kernel])
    before = layer(x)
    layer.quantize("ternary")
    model = copy(model_of(layer, x))
    stored = model.layers[-1]
    return {
        "bytes": sum(int(np.prod(w.shape)) for w in stored.weights if w.dtype == "uint8"),
        "codes": keras.ops.cast(stored.kernel, "float32"),
        "unchanged": keras.ops.all(keras.ops.abs(model(x) - before) < 1e-4),
    }


def _formula(kernel: np.ndarray, threshold: float | None) -> Any:
    """A byte holds five codes. `core/ternary_dense` checks the outputs before freezing."""
    limit = np.abs(kernel).mean() / 2 if threshold is None else threshold
    return {
        "bytes": len(kernel) * -(-kernel.shape[1] // 5),
        "codes": np.sign(kernel) * (np.abs(kernel) > limit),
        "unchanged": True,
    }


CASES = Table(
    [
        routine(
            frozen,
            "ternary_dense",
            {
                "x": Tensor(3, 7),
                "kernel": Tensor(7, "units", values=off_ties),
                "bias": Tensor("units"),
            },
            vary={
                "threshold": [None, 0.0, 0.8],
                "activation": [None, "tanh"],
                "use_bias": [True, False],
                "copy": [*COPIES["copy"], *FILES["reload"]],
            },
            formula=_formula,
            only_sizes=lambda: [{"units": 5}, {"units": 6}],
            about=["TernaryDense"],
            differentiable=False,
        )
    ]
)
