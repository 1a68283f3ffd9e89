"""A list, wherever a tuple of sizes or axes is usual, gives exactly what the tuple gives."""

from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Table, routine

from ..every_layer._catalogue import BATCH, CATALOGUE, about, built, make, recipes, takes


def listed(value: Any) -> Any:
    return list(map(listed, value)) if isinstance(value, tuple) else value


def differences(x: Any, layer: Any) -> Any:
    usual = built(make(layer), x)
    other = built(make(layer, {name: listed(value) for name, value in layer[1].items()}), x)
    other.set_weights(usual.get_weights())
    expected = usual(*x)
    return [keras.ops.subtract(other(*x), expected), keras.ops.any(expected != 0)]


_WITH_TUPLES = [n for n, e in CATALOGUE.items() if tuple in map(type, e.args.values())]
CASES = Table(
    [
        routine(
            differences,
            "list_for_tuple",
            {"x": takes},
            vary={"layer": recipes(_WITH_TUPLES)},
            formula=lambda layer: [np.zeros((BATCH, *CATALOGUE[layer].gives[0])), True],
            vacuous=True,
            about=about,
            differentiable=False,
        )
    ]
)
