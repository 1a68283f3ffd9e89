"""Each optimizer's rule: its own arguments, its defaults, and weights of every kind."""

import re
from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Grid, Table
from conformance.layers._routines import COPIES, functions

from ._layers import dense, embedding, other_ranks, tall
from ._optimizers import ARGUMENTS, optimizers, train, training
from ._rules import RULES
from ._training import trained
from ._ways import applied, by_step, fitted


def _row(name: str) -> Grid:
    snake = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", name).lower()
    return training(snake, {"optimizer": optimizers(name), **ARGUMENTS[name], **COPIES})


def by_name(start: Any, gradients: Any, optimizer: str, draw: str) -> Any:
    """Three steps at the default rate, and then four at a rate that lets the other defaults show.

    It returns the weights, since float32 holds too few digits of so small a change.
    """
    made, layer, steps = keras.optimizers.get(optimizer.lower()), dense(start), by_step(gradients)
    applied(made, layer, steps[:3])
    made.learning_rate = 0.01
    applied(made, layer, steps[3:])
    return keras.ops.concatenate([layer.kernel, layer.bias[None]])


def _by_name(start: Any, gradients: Any, optimizer: str) -> Any:
    first = RULES[optimizer][1].get("learning_rate", 0.001)
    kernel, bias = trained(start, gradients, optimizer, lambda step: first if step < 3 else 0.01)
    return np.vstack([kernel, bias])


def in_fit(start: Any, gradients: Any, optimizer: str) -> Any:
    """With no argument at all, as most models are trained."""
    _, layer = fitted(getattr(keras.optimizers, optimizer)(), dense(start), by_step(gradients))
    return keras.ops.concatenate([layer.kernel, layer.bias[None]])


def _in_fit(start: Any, gradients: Any, optimizer: str) -> Any:
    return np.vstack(trained(start, gradients, optimizer))


def as_tensor(value: float) -> Any:
    return keras.ops.convert_to_tensor(value)


def as_function(value: float) -> Any:
    class Constant:
        def __call__(self) -> float:
            return value

        def __repr__(self) -> str:
            """Errors quote this. A function's own text holds an address, which varies."""
            return "Constant()"

    return Constant()


def with_betas(start: Any, gradients: Any, optimizer: Any, betas: Any) -> Any:
    changed = {name: betas(value) for name, value in optimizer[1].items() if "beta_" in name}
    return train(start, gradients, optimizer, **changed)


CASES = Table(
    [
        *map(_row, ARGUMENTS),
        training(
            "muon_or_adam",
            {
                "optimizer": optimizers("Muon"),
                "holder": functions(dense, tall, embedding),
                "exclude_layers": [None, ["head"], ["head", "bod"]],
                "exclude_embeddings": [True, False],
                **COPIES,
            },
            together=[("holder", "exclude_embeddings", "copy")],
        ),
        training(
            "defaults", {"optimizer": [*ARGUMENTS], "draw": ["graded"]}, by_name, formula=_by_name
        ),
        training("defaults_in_fit", {"optimizer": [*ARGUMENTS]}, in_fit, formula=_in_fit),
        training("ranks", {"optimizer": optimizers(), "holder": functions(other_ranks)}),
        training("zeros", {"optimizer": optimizers(), "draw": ["zero_bias", "zero_at_first"]}),
        training(
            "betas",
            {
                "optimizer": optimizers(
                    *("Adam", "AdamW", "Adamax", "Nadam", "Lamb", "Lion"),
                    *("ScheduleFreeAdamW", "Muon"),
                ),
                "betas": functions(as_tensor, as_function),
            },
            with_betas,
            # The others document both forms.
            illegal=lambda optimizer, betas: optimizer == "Adamax" and betas == "as_function",
        ),
    ]
)
