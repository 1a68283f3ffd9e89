"""A model with two inputs and two outputs, whose settings come by position or by name."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine
from conformance.layers._routines import functions

from ._model import BATCH_SIZE, PARAMETERS, RATE, outcome
from ._reference import Reference, Totals, in_batches

# The names are out of alphabetical order, so that sorting them by mistake shows.
NAMES = ["width", "angle"]


def by_position(pair: Any) -> Any:
    return list(pair)


def by_name(pair: Any) -> Any:
    return dict(zip(NAMES, pair, strict=True))


def left_out(pair: Any) -> None:
    return None


def first_for_both(pair: Any) -> Any:
    return pair[0]


def two_heads(x: Any, y: Any, w: Any, kernel: Any, bias: Any, **forms: Any) -> Any:
    inputs = {"second": keras.Input((3,), name="second"), "first": keras.Input((3,), name="first")}
    shared = keras.layers.Dense(2)
    heads = [
        keras.layers.Identity(name=name)(shared(inputs[key]))
        for name, key in zip(NAMES, ["second", "first"], strict=True)
    ]
    model = keras.Model(inputs, forms["outputs"](heads))
    shared.set_weights([kernel, bias])
    model.compile(
        keras.optimizers.SGD(RATE),
        loss=forms["loss"](["mse", "log_cosh"]),
        loss_weights=forms["loss_weights"]([0.4, 1.7]),
        metrics=forms["metrics"]([["mae"], ["mse"]]),
        weighted_metrics=forms["metrics"]([["mse"], ["mae"]]),
    )
    x, y, w = {"second": x[0], "first": x[1]}, forms["targets"](y), forms["sample_weight"](w)
    run = model.fit(x, y, BATCH_SIZE, sample_weight=w, shuffle=False, verbose=0)
    predictions = model.predict(x, BATCH_SIZE, verbose=0)
    keys = NAMES if isinstance(model.output, dict) else [0, 1]
    return {**outcome(run.history, model.weights), "predictions": [predictions[k] for k in keys]}


def _two_heads(
    x: Any, y: Any, w: Any, kernel: Any, bias: Any, loss_weights: str, sample_weight: str
) -> Any:
    factors = (1, 1) if loss_weights == "left_out" else (0.4, 1.7)
    w = {"left_out": np.ones_like(w), "first_for_both": w[[0, 0]]}.get(sample_weight, w)

    def forward(weights: Any, state: None, rows: np.ndarray, training: bool) -> tuple[Totals, None]:
        width, angle = np.abs(x[:, rows] @ weights[0] + weights[1] - y[:, rows])
        (of_width, of_angle), count = w[:, rows], len(rows)
        losses = of_width @ (width**2).mean(1), of_angle @ np.log(np.cosh(angle)).mean(1)
        return {
            "loss": (np.dot(factors, losses), count),
            # An output's own loss is logged without its factor.
            "width_loss": (losses[0], count),
            "angle_loss": (losses[1], count),
            "width_mae": (width.mean(1).sum(), count),
            "angle_mse": ((angle**2).mean(1).sum(), count),
            "width_mse": (losses[0], of_width.sum()),
            "angle_mae": (of_angle @ angle.mean(1), of_angle.sum()),
        }, None

    reference = Reference(forward, [kernel, bias])
    logs = reference.run(in_batches(x.shape[1], BATCH_SIZE), True)
    predictions = list(x @ reference.weights[0] + reference.weights[1])
    return {**reference.outcome([logs]), "predictions": predictions}


def _illegal(outputs: str, targets: str, sample_weight: str, **others: str) -> bool:
    """A dict of outputs has no positions, and sample weights follow the form of the targets."""
    has_no_place = outputs == "by_name" and "by_position" in (targets, *others.values())
    return has_no_place or (sample_weight.startswith("by_") and sample_weight != targets)


CASES = Table(
    [
        routine(
            two_heads,
            "several_outputs",
            {
                "x": Tensor(2, 8, 3),
                "y": Tensor(2, 8, 2),
                "w": Tensor(2, 8, values=values.uniform(0.2, 2)),
                **PARAMETERS,
            },
            vary={
                "outputs": functions(by_position, by_name),
                "targets": functions(by_position, by_name),
                "loss": functions(by_position, by_name),
                "metrics": functions(by_position, by_name),
                "loss_weights": functions(left_out, by_position, by_name),
                "sample_weight": functions(left_out, by_position, by_name, first_for_both),
            },
            illegal=_illegal,
            formula=_two_heads,
            differentiable=False,
        )
    ]
)
