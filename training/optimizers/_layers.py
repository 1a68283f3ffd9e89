"""Layers that hold the weights, and the inputs: their first values and each step's gradients."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values

STEPS = 7
# Most cases share one size, so that a backend that compiles each operation does so once.
_SHAPES: dict[str, list[tuple[int, ...]]] = {
    "tall": [(4, 3), (3,)],
    "embedding": [(3, 4)],
    "other_ranks": [(2, 3, 4), ()],
}


def dense(start: Any, **options: Any) -> Any:
    rows, units = start[0].shape
    layer = keras.layers.Dense(units, kernel_initializer="zeros", name="body", **options)
    layer.build((None, rows))
    layer.set_weights(start)
    return layer


def tall(start: Any) -> Any:
    return dense(start)


def constrained(start: Any) -> Any:
    return dense(
        start, kernel_constraint=lambda w: keras.ops.clip(w, -0.4, 0.4), bias_constraint="non_neg"
    )


def embedding(start: Any) -> Any:
    return keras.layers.Embedding(*start[0].shape, "zeros", weights=start[0], name="body")


def other_ranks(start: Any) -> Any:
    layer = keras.Layer(name="body")
    for value in start:
        layer.add_weight(shape=value.shape, initializer="zeros").assign(value)
    return layer


def overwritten(start: Any) -> Any:
    """The bias is replaced by its gradient, as the scales of float8 training are."""
    layer = dense(start)
    layer.bias.overwrite_with_gradient = True
    return layer


def _zeros(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return np.zeros(shape)


def _zero_at_first(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return np.concatenate([np.zeros((1, *shape[1:])), rng.normal(size=(shape[0] - 1, *shape[1:]))])


def _one_row_zero(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    drawn = rng.normal(size=shape)
    drawn[np.arange(STEPS), np.arange(STEPS) % shape[1]] = 0
    return drawn


def _graded(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Some columns are small enough for a default `epsilon` to matter."""
    return np.asarray(rng.normal(size=shape) * [1, 1, 1e-3, 1e-7])


def _not_finite(value: float, steps: list[int]) -> values.Domain:
    def draw(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        drawn = rng.normal(size=shape)
        drawn.reshape(STEPS, -1)[steps, 1] = value
        return drawn

    return draw


_NORMAL = values.normal()
# The domains of the gradients of the first weight and the second.
_DRAWS = {
    "normal": (_NORMAL, _NORMAL),
    "zero_bias": (_NORMAL, _NORMAL),
    "zero_at_first": (_zero_at_first, _zero_at_first),
    "one_row_zero": (_one_row_zero, _NORMAL),
    "graded": (_NORMAL, _graded),
    "infinite_once": (_not_finite(np.inf, [1]), _NORMAL),
    "nan_twice": (_NORMAL, _not_finite(np.nan, [0, 4])),
}


def _start(holder: str = "dense", draw: str = "normal") -> list[Tensor]:
    """Small weights round little beside their change."""
    small = values.normal(0, 0.3)
    domains = (small, _zeros if draw == "zero_bias" else small)
    shapes = _SHAPES.get(holder, [(3, 4), (4,)])
    return [Tensor(*shape, values=domain) for shape, domain in zip(shapes, domains, strict=False)]


def _gradients(holder: str = "dense", draw: str = "normal") -> list[Tensor]:
    # What overwrites a variable is a scale, and so is positive.
    domains = (_NORMAL, values.uniform(0.1, 1)) if holder == "overwritten" else _DRAWS[draw]
    shapes = _SHAPES.get(holder, [(3, 4), (4,)])
    return [Tensor(STEPS, *s, values=domain) for s, domain in zip(shapes, domains, strict=False)]


INPUTS = {"start": _start, "gradients": _gradients}
