"""What a call leaves behind: recurrent states and moving statistics, in place or returned."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine

from .._routines import COPIES, functions
from ..recurrent import _given
from ..recurrent._given import assign, recurrent
from ._catalogue import STEPS, built


def _read(variables: Any) -> list[np.ndarray]:
    return [variable.numpy() for variable in keras.tree.flatten(variables)]


def carried(x: Any, given: Any, kind: str, copy: Any, reset: str) -> Any:
    layer = built(copy(recurrent(kind, stateful=True)), [x])
    assign(layer, given)
    layer(x)
    second = keras.ops.convert_to_numpy(layer(x))
    states = _read(layer.states)
    getattr(layer, reset)()
    return {"second": second, "states": states, "afresh": layer(x)}


def _carried(x: Any, given: Any, kind: str) -> Any:
    first, states = _given.run(kind, x, given)
    second, states = _given.run(kind, x, given, states)
    return {"second": second, "states": states, "afresh": first}


def in_place(layer: Any, x: Any, given: Any) -> Any:
    layer.set_weights(given)
    output = layer(x, training=True)
    return [output, *_read(layer.non_trainable_variables), *layer.losses]


def stateless(layer: Any, x: Any, given: Any) -> Any:
    """The layer's own variables must play no part, and stay as they are."""
    before, count = _read(layer.variables), len(layer.trainable_variables)
    x, *given = map(keras.ops.convert_to_tensor, [x, *given])
    output, kept, losses = layer.stateless_call(
        given[:count], given[count:], x, training=True, return_losses=True
    )
    moved = sum(np.abs(a - b).sum() for a, b in zip(before, _read(layer.variables), strict=True))
    return [output + float(moved), *kept, *losses]


def averaged(x: Any, given: Any, copy: Any, way: Any, scaled: bool, **args: Any) -> Any:
    penalty = {"gamma_regularizer": keras.regularizers.L2(0.5)}
    layer = keras.layers.BatchNormalization(
        center=scaled, scale=scaled, renorm_momentum=0.6, **penalty, **args
    )
    return way(built(copy(layer), [x]), x, given)


def _statistics(renorm: bool, scaled: bool) -> list[Tensor]:
    return [Tensor(4, values=values.uniform(0.5, 1.5))] * (2 + 2 * scaled + 3 * renorm)


def _averaged(x: Any, given: Any, scaled: bool, renorm: bool, momentum: float) -> Any:
    gamma, beta, *old = given if scaled else [1, 0, *given]
    mean, variance = x.mean((0, 1)), x.var((0, 1))
    deviation = np.sqrt(variance + 1e-3)

    def moved(index: int, towards: Any, keep: float = momentum) -> Any:
        return keep * old[index] + (1 - keep) * towards

    if renorm:
        normalized, slow = (x - old[3]) / old[4], moved(2, deviation)
        new = [moved(0, mean), slow**2 - 1e-3, slow, moved(3, mean, 0.6), moved(4, deviation, 0.6)]
    else:
        normalized, new = (x - mean) / deviation, [moved(0, mean), moved(1, variance)]
    return [normalized * gamma + beta, *new, *[0.5 * np.square(gamma).sum()] * scaled]


def iterated(x: Any, given: Any, copy: Any, way: Any, power_iterations: int) -> Any:
    dense = keras.layers.Dense(2, use_bias=False)
    layer = built(copy(keras.layers.SpectralNormalization(dense, power_iterations)), [x])
    return way(layer, x, given)


def _iterated(x: Any, given: Any, power_iterations: int) -> Any:
    kernel, u = given
    for _ in range(power_iterations):
        v = u @ kernel.T
        u = v @ kernel / np.linalg.norm(v)
    return [x @ kernel / np.linalg.norm(u), u / np.linalg.norm(u)]


_WAYS = {"way": functions(in_place, stateless), **COPIES}
CASES = Table(
    [
        routine(
            carried,
            "recurrent_states",
            {"x": _given.sequence, "given": _given.weights},
            vary={"kind": _given.KINDS, "reset": ["reset_state", "reset_states"], **COPIES},
            formula=_carried,
            about=lambda kind: [kind],
            differentiable=False,
        ),
        routine(
            averaged,
            "moving_statistics",
            {"x": STEPS, "given": _statistics},
            vary={
                "renorm": [False, True],
                "scaled": [True, False],
                "momentum": [0.99, 0.7],
                **_WAYS,
            },
            together=[("renorm", "scaled", "way")],
            formula=_averaged,
            about=["BatchNormalization"],
            differentiable=False,
        ),
        routine(
            iterated,
            "singular_vector",
            {"x": STEPS, "given": [Tensor(4, 2), Tensor(1, 2)]},
            vary={"power_iterations": [1, 2], **_WAYS},
            formula=_iterated,
            about=["SpectralNormalization"],
            differentiable=False,
        ),
    ]
)
