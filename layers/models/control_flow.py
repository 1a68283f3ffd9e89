"""What a trace cannot see: state, branches, loops, and sizes that depend on values."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers, ops

from conformance import Tensor, case

STEPS = Tensor("batch", "steps", 4)


class Tally(layers.Layer):
    stateful = True

    def build(self, shape: Any) -> None:
        self.state = self.add_weight(
            shape=shape[-1:], initializer="zeros", trainable=False, name="state"
        )

    def call(self, x: Any) -> Any:
        self.state.assign(self.state + ops.mean(x, 0))
        return x + self.state

    def compute_output_shape(self, shape: Any) -> Any:
        return shape

    def reset_state(self) -> None:
        self.state.assign(ops.zeros(self.state.shape, self.state.dtype))


@case(x=Tensor("batch", 4), repeat=10, formula=lambda x: x + 10 * x.mean(0))
def state_over_calls(x: KerasTensor) -> KerasTensor:
    return Tally()(x)


def _signed_by_batch(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Positive in even batches and negative in odd ones, so that both branches run."""
    return rng.uniform(0.5, 2, shape) * (-1) ** shape[0]


class SameShape(layers.Layer):
    def compute_output_shape(self, shape: Any) -> Any:
        return shape


class Branch(SameShape):
    def call(self, x: Any) -> Any:
        return ops.cond(ops.sum(x) > 0, lambda: x * 2, lambda: x - 1)


@case(
    x=Tensor("batch", "steps", 4, values=_signed_by_batch),
    sizes=[{"batch": 4, "steps": 2}],
    formula=lambda x: x * 2 if x.sum() > 0 else x - 1,
)
def cond(x: KerasTensor) -> KerasTensor:
    return Branch()(x)


class Loop(SameShape):
    def __init__(self, count: str, **options: Any) -> None:
        super().__init__(**options)
        self.count = count

    def call(self, x: Any) -> Any:
        limit = ops.shape(x)[1] if self.count == "shape" else 3
        if self.count == "values":
            limit = ops.where(ops.sum(x) > 0, 2, 5)
        start = (ops.convert_to_tensor(0), ops.ones_like(x))
        return ops.while_loop(lambda i, y: i < limit, lambda i, y: (i + 1, y / 2 + x), start)[1]


def _looped(x: np.ndarray, count: str) -> np.ndarray:
    turns = {"values": 2 if x.sum() > 0 else 5, "shape": x.shape[1], "fixed": 3}[count]
    return 0.5**turns + x * (2 - 0.5 ** (turns - 1))


@case(
    x=Tensor("batch", "steps", 4, values=_signed_by_batch),
    vary={"count": ["values", "shape", "fixed"]},
    formula=_looped,
)
def while_loop(x: KerasTensor, count: str) -> KerasTensor:
    return Loop(count)(x)


class BySize(SameShape):
    def __init__(self, use: str, **options: Any) -> None:
        super().__init__(**options)
        self.use = use

    def call(self, x: Any) -> Any:
        batch, steps, _ = ops.shape(x)
        if self.use == "range":
            return x + ops.cast(ops.arange(steps), x.dtype)[:, None]
        return x / ops.cast(steps if self.use == "steps" else batch * steps, x.dtype)


def _by_size(x: np.ndarray, use: str) -> np.ndarray:
    batch, steps, _ = x.shape
    if use == "range":
        return x + np.arange(steps)[:, None]
    return x / (steps if use == "steps" else batch * steps)


@case(x=STEPS, vary={"use": ["steps", "product", "range"]}, formula=_by_size)
def shape_as_value(x: KerasTensor, use: str) -> KerasTensor:
    return BySize(use)(x)


class Positives(layers.Layer):
    def call(self, x: Any) -> Any:
        flat = ops.reshape(x, (-1,))
        return ops.take(flat, ops.nonzero(flat > 0)[0])

    def compute_output_shape(self, shape: Any) -> Any:
        return (None,)


@case(x=STEPS, formula=lambda x: x[x > 0], differentiable=False)
def data_dependent_size(x: KerasTensor) -> KerasTensor:
    return Positives()(x)


@case(
    x=STEPS,
    y=Tensor("batch", "others", 4),
    vary={"joined_by": ["add", "concatenate", "dot"]},
    # The first sizes are traced, so they must be legal.
    sizes=[
        {"batch": 2, "steps": 3, "others": 3},
        {"batch": 3, "steps": 6, "others": 6},
        {"batch": 2, "steps": 3, "others": 5},
        {"batch": 3, "steps": 6, "others": 2},
    ],
    raises=lambda steps, others: steps != others,
)
def must_raise(x: KerasTensor, y: KerasTensor, joined_by: str) -> KerasTensor:
    """Lengths that do not fit together. An export that returns numbers has made them up."""
    if joined_by == "dot":
        return layers.Dot(axes=1)([x, y])
    return (layers.Add() if joined_by == "add" else layers.Concatenate())([x, y])
