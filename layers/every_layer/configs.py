"""A copy made from a config has the arguments of the original, and reports them."""

import json
from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine

from ._catalogue import CATALOGUE, about, built, make, recipes, takes


def copied(x: Any, layer: Any) -> Any:
    """The arguments of the base class. The dtype of the first output shows the policy at work."""
    made = make(layer, name="own", dtype="mixed_float16")
    made = keras.layers.deserialize(json.loads(json.dumps(keras.layers.serialize(made))))
    first = keras.tree.flatten(made(*x))[0]
    return {
        "name": made.name == "own",
        "policy": made.dtype_policy.name == "mixed_float16",
        "output": keras.backend.standardize_dtype(first.dtype) == "float16",
        "weights": all(weight.dtype == "float32" for weight in made.weights),
    }


def reported(x: Any, layer: Any) -> Any:
    """Where a layer has an attribute with the name of an argument, it agrees with the config."""
    given: dict[str, Any] = {"dropout": 0.25}
    roles = [] if "Att" in layer[0] else ["kernel", "recurrent", "bias"]
    for number, role in enumerate(roles, start=1):
        given[f"{role}_regularizer"] = keras.regularizers.L2(number)
        given[f"{role}_constraint"] = keras.constraints.MaxNorm(number)
    made = built(make(layer, given), x)

    def agrees(attribute: Any, value: Any) -> bool:
        if isinstance(value, dict):
            return bool(attribute.get_config() == value["config"])
        return np.array_equal(getattr(attribute, "__name__", attribute), value)

    # The attribute `dtype` is that of the weights, and the argument is the whole policy.
    config = {name: value for name, value in made.get_config().items() if name != "dtype"}
    return all(agrees(getattr(made, n), value) for n, value in config.items() if hasattr(made, n))


def projections(x: Any, names: Any) -> Any:
    layer = built(keras.layers.MultiHeadAttention(2, 3, value_dim=7), x)
    return np.array([getattr(layer, f"{name}_dense").kernel.shape for name in names])


_REPORTING = [name for name in CATALOGUE if any(k in name for k in ("RNN", "GRU", "LSTM", "Att"))]
CASES = Table(
    [
        routine(
            copied,
            "base_arguments",
            {"x": takes},
            vary={"layer": recipes(CATALOGUE)},
            formula=lambda: dict.fromkeys(["name", "policy", "output", "weights"], True),
            vacuous=True,
            about=about,
            differentiable=False,
        ),
        routine(
            reported,
            "attributes",
            {"x": takes},
            vary={"layer": recipes(_REPORTING)},
            formula=lambda: True,
            vacuous=True,
            about=about,
            differentiable=False,
        ),
        routine(
            projections,
            "attention_projections",
            {"x": [Tensor(3, 5, width) for width in (4, 6, 8)]},
            vary={"names": [("query", "key", "value", "output")]},
            formula=lambda: np.array([(4, 2, 3), (8, 2, 3), (6, 2, 7), (2, 7, 4)]),
            vacuous=True,
            about=["MultiHeadAttention"],
            differentiable=False,
        ),
    ]
)
