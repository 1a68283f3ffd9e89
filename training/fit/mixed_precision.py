"""Training in 16 bits, with float32 weights."""

from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Table, routine

from ._calls import expected_logs, fit
from ._model import RATE, REGRESSION, linear, outcome
from ._reference import regression


def mixed(x: Any, y: Any, w: Any, kernel: Any, bias: Any, policy: str, scaled: bool) -> Any:
    """The rate undoes a factor on the loss, at which only scaled gradients survive in float16."""
    factor = 1e-7 if scaled else 1.0
    model = linear(kernel, bias, dtype=policy)
    model.dtype_policy = policy
    optimizer = keras.optimizers.SGD(RATE / factor)
    model.compile(optimizer, "mse", loss_weights=factor, auto_scale_loss=scaled)
    losses = np.divide(fit(model, (x, y, w), len(x))["loss"], factor)
    trained = outcome({"loss": losses}, model.weights)
    predictions = model.predict_on_batch(x)
    return {
        "change": trained["weights"] - np.concatenate([kernel, bias], axis=None),
        "computes_in_16_bits": predictions.dtype.name == policy.removeprefix("mixed_"),
        "keeps_float32": trained["weights"].dtype == np.float32,
        "loss": losses,
        "predictions": predictions.astype("float32"),
    }


def _mixed(x: Any, y: Any, w: Any, kernel: Any, bias: Any) -> Any:
    reference = regression(x, y, w, kernel, bias)
    trained = reference.outcome(expected_logs(reference, "fit", len(x), len(x)))
    return {
        "change": trained["weights"] - np.concatenate([kernel, bias], axis=None),
        "computes_in_16_bits": np.array(True),
        "keeps_float32": np.array(True),
        "loss": trained["logs"]["loss"],
        "predictions": x @ reference.weights[0] + reference.weights[1],
    }


CASES = Table(
    [
        routine(
            mixed,
            "mixed_precision",
            REGRESSION,
            vary={"policy": ["mixed_float16", "mixed_bfloat16"], "scaled": [True, False]},
            formula=_mixed,
            precision=lambda policy: policy.removeprefix("mixed_"),
            differentiable=False,
        )
    ]
)
