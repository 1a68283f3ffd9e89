"""A Flax module as a layer."""

import functools
from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers

from conformance import case

from ._family import FEATURES, sets_a_policy


@functools.cache
def projection() -> Any:
    from flax import linen

    @keras.saving.register_keras_serializable("conformance")
    class Projection(linen.Module):
        @linen.compact
        def __call__(self, inputs: Any, training: bool = False) -> Any:
            return linen.Dense(3, use_bias=False, name="dense")(inputs) * (2 if training else 1)

        def negated(self, inputs: Any, training: bool = False) -> Any:
            return -self(inputs, training)

        def get_config(self) -> dict[str, Any]:
            return {}

        @classmethod
        def from_config(cls, config: dict[str, Any]) -> Any:
            return cls()

    return Projection


def formula(
    x: np.ndarray, weights: list[np.ndarray], method: str | None, training: bool
) -> np.ndarray:
    return x @ weights[0] * (1 + training) * (-1 if method else 1)


@case(
    x=FEATURES,
    vary={"method": [None, "negated"], "initialized": [False, True]},
    illegal=sets_a_policy,
    formula=formula,
    training=True,
)
def flax_layer(x: KerasTensor, method: str | None, initialized: bool) -> KerasTensor:
    module = projection()()
    variables = {"params": {"dense": {"kernel": np.ones((4, 3), "float32")}}}
    return layers.FlaxLayer(
        module,
        method=getattr(module, method) if method else None,
        variables=variables if initialized else None,
    )(x)
