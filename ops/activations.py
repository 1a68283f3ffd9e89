"""Activation functions."""

import numpy as np
from scipy import special as sp

from conformance.layers._activations import ACTIVATIONS, elu

from ._inputs import FLOATS, ONE_AXIS, signed
from ._table import SIZES, Function, op, table

_PLAIN = (
    "relu relu6 selu sigmoid silu softplus softsign log_sigmoid hard_sigmoid hard_silu hard_tanh"
    " sparse_plus sparse_sigmoid tanh_shrink"
)
AXES = {"axis": [-1, 0, 1, None, (1, 2), (0, -1)]}
# For a function whose own definition overflows or cancels at huge values.
_MODERATE = (*SIZES, "edges", "scalar")


def _gelu(x: np.ndarray, approximate: bool) -> np.ndarray:
    if approximate:
        return x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))
    return ACTIVATIONS["gelu"](x)


def _along(name: str) -> Function:
    return lambda x, axis: np.moveaxis(ACTIVATIONS[name](np.moveaxis(x, axis, -1)), -1, axis)


OPS = table(
    *(op(name, signed(), FLOATS, ACTIVATIONS[name]) for name in _PLAIN.split()),
    op("elu", signed(), FLOATS | {"alpha": [1.0, 0.4]}, elu),
    op("celu", signed(), FLOATS | {"alpha": [1.0, 0.4]}, lambda x, alpha: alpha * elu(x / alpha)),
    op("gelu", signed(), FLOATS | {"approximate": [True, False]}, _gelu),
    op(
        "leaky_relu",
        signed(),
        FLOATS | {"negative_slope": [0.2, 0.0, 1.5]},
        lambda x, negative_slope: np.where(x > 0, x, negative_slope * x),
    ),
    op(
        "hard_shrink",
        signed(),
        FLOATS | {"threshold": [0.5, 1.25]},
        lambda x, threshold: x * (abs(x) > threshold),
    ),
    op(
        "soft_shrink",
        signed(),
        FLOATS | {"threshold": [0.5, 1.25]},
        lambda x, threshold: x - np.clip(x, -threshold, threshold),
    ),
    op(
        "squareplus",
        signed(),
        FLOATS | {"b": [4, 0.5]},
        lambda x, b: (x + (x**2 + b) ** 0.5) / 2,
        hard=_MODERATE,
    ),
    op(
        "threshold",
        signed(),
        FLOATS | {"threshold": [0.5, -1.0], "default_value": [0.0, 3.0]},
        lambda x, threshold, default_value: np.where(x > threshold, x, default_value),
    ),
    op("softmax", signed(), FLOATS | AXES, sp.softmax),
    op("log_softmax", signed(), FLOATS | AXES, sp.log_softmax),
    op("sparsemax", signed(), FLOATS | ONE_AXIS, _along("sparsemax"), hard=_MODERATE),
    op("glu", signed("batch", 6, 4), FLOATS | {"axis": [-1, 1, -2]}, _along("glu")),
    hard=(*_MODERATE, "huge"),
)
