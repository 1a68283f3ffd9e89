"""A JAX function as a layer."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers

from conformance import case

from ._family import FEATURES, sets_a_policy


@keras.saving.register_keras_serializable("conformance")
def project(params: Any, state: Any, inputs: Any, training: bool) -> tuple[Any, Any]:
    return inputs @ params["kernel"] * (2 if training else 1) + state["offset"], state


@keras.saving.register_keras_serializable("conformance")
def initialize(rng: Any, inputs: Any) -> tuple[Any, Any]:
    return {"kernel": np.ones((4, 3), "float32")}, {"offset": np.ones(3, "float32")}


@case(
    x=FEATURES,
    vary={"initialized": [False, True]},
    illegal=sets_a_policy,
    formula=lambda x, weights, training: x @ weights[0] * (1 + training) + weights[1],
    training=True,
)
def jax_layer(x: KerasTensor, initialized: bool) -> KerasTensor:
    params, state = initialize(None, None) if initialized else (None, None)
    return layers.JaxLayer(project, initialize, params=params, state=state)(x)
