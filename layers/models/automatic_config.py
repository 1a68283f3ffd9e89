"""A subclass without `get_config`, whose arguments are plain values, keeps them in a file."""

from typing import Any

import keras

from conformance import Tensor
from conformance.cases.grid import Table, routine

from .._routines import saved


def reloaded(x: Any, base: str, passed: str) -> Any:
    class Scale(getattr(keras, base)):  # type: ignore[misc]
        def __init__(self, factor: float = 1.0, **options: Any) -> None:
            super().__init__(**options)
            self.factor = factor

        def call(self, x: Any) -> Any:
            return x * self.factor

    inputs = keras.Input(x.shape[1:])
    scale = Scale(3.0) if passed == "by_position" else Scale(factor=3.0)
    return saved(keras.Model(inputs, scale(inputs)), {"Scale": Scale})(x)


CASES = Table(
    [
        routine(
            reloaded,
            "automatic_config",
            {"x": Tensor(3, 4)},
            vary={"base": ["Layer", "Model", "Operation"], "passed": ["by_name", "by_position"]},
            formula=lambda x: 3 * x,
            differentiable=False,
        )
    ]
)
