"""A SavedModel as a layer."""

import functools
import tempfile
from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import case

from ._family import FEATURES, sets_a_policy

FACTORS = {"serve": 1.0, "negate": -1.0, "train": 2.0}


@functools.cache
def saved_model() -> tempfile.TemporaryDirectory[str]:
    """The cache keeps the folder alive, since a reloaded layer reads it again."""
    import tensorflow as tf

    module = tf.Module()
    module.kernel = tf.Variable(tf.ones((4, 3)), name="kernel")

    def endpoint(factor: float) -> Any:
        signature = [tf.TensorSpec((None, 4))]
        return tf.function(lambda x: x @ module.kernel * factor, signature, autograph=False)

    for name, factor in FACTORS.items():
        setattr(module, name, endpoint(factor))
    folder = tempfile.TemporaryDirectory(prefix="conformance-saved-model-")
    tf.saved_model.save(module, folder.name)
    return folder


def formula(x: np.ndarray, weights: list[np.ndarray], training: bool, **args: Any) -> np.ndarray:
    endpoint = (training and args["call_training_endpoint"]) or args["call_endpoint"]
    return x @ weights[0] * FACTORS[endpoint]


@case(
    x=FEATURES,
    vary={"call_endpoint": ["serve", "negate"], "call_training_endpoint": ["train", None]},
    illegal=sets_a_policy,
    formula=formula,
    training=True,
)
def tfsm_layer(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.TFSMLayer(saved_model().name, **args)(x)
