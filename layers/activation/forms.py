"""A function or a layer, wherever the name of an activation is usual."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Table, routine

from .._routines import COPIES, functions
from ..every_layer._catalogue import CATALOGUE, about, built, make, recipes, takes
from ..recurrent import _given
from ..recurrent._given import assign, recurrent

_LINEAR = [
    name
    for name, entry in CATALOGUE.items()
    if ("Dense" in name or "Conv" in name) and "recurrent" not in entry.roles
]


def function() -> Any:
    return keras.activations.leaky_relu


def layer_object() -> Any:
    """It is `leaky_relu` only while it keeps its argument."""
    return keras.layers.ReLU(negative_slope=0.2)


def _signed(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.uniform(0.5, 2, shape) * np.resize([1, -1], shape)


def activated(x: Any, bias: Any, layer: Any, form: Any, copy: Any) -> Any:
    """With kernels of zeros, the activation gets the bias."""
    made = built(copy(make(layer, {"activation": form()})), x)
    made.set_weights([*map(np.zeros_like, made.get_weights()[:-1]), bias])
    return made(*x)


def _activated(x: Any, bias: Any, layer: str) -> Any:
    return np.broadcast_to(np.maximum(bias, 0.2 * bias), (len(x[0]), *CATALOGUE[layer].gives[0]))


def alone(x: Any, form: Any, copy: Any) -> Any:
    return copy(keras.layers.Activation(form()))(x)


def looped(x: Any, given: Any, kind: str, argument: str, form: Any, copy: Any) -> Any:
    layer = built(copy(recurrent(kind, **{argument: form()})), [x])
    assign(layer, given)
    return layer(x)


def _looped(x: Any, given: Any, kind: str, argument: str) -> Any:
    return _given.run(kind, x, given, None, **{argument: "leaky_relu"})[0]


_FORMS = {"form": functions(function, layer_object), **COPIES}
CASES = Table(
    [
        routine(
            activated,
            "given_activation",
            {
                "x": takes,
                "bias": lambda layer: Tensor(CATALOGUE[layer].gives[0][-1], values=_signed),
            },
            vary={"layer": recipes(_LINEAR), **_FORMS},
            illegal=lambda form, copy: (form, copy) == ("layer_object", "as_made"),
            formula=_activated,
            about=about,
            differentiable=False,
        ),
        routine(
            alone,
            "wrapped_activation",
            {"x": Tensor(3, 4, values=_signed)},
            vary=_FORMS,
            formula=lambda x: np.maximum(x, 0.2 * x),
            about=["Activation"],
        ),
        routine(
            looped,
            "given_recurrent_activation",
            {"x": _given.sequence, "given": _given.weights},
            vary={
                "kind": ["LSTM", "GRU", "SimpleRNN", "Bidirectional", "ConvLSTM1D"],
                "argument": ["activation", "recurrent_activation"],
                **_FORMS,
            },
            illegal=lambda kind, argument: kind == "SimpleRNN" and argument != "activation",
            formula=_looped,
            about=lambda kind: [kind],
            differentiable=False,
        ),
    ]
)
