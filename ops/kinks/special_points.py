"""Gradients where an op has a kink or a jump, or is written in pieces that meet.

The ops' own cases draw inputs that all but never land on such a point.
"""

from typing import Any

import keras
import numpy as np
from scipy import special as sp

from conformance import Tensor
from conformance.cases.grid import Grid, Table, routine
from conformance.layers._activations import ACTIVATIONS
from conformance.layers._routines import public

_PIECEWISE = (
    "relu relu6 leaky_relu elu celu selu silu softplus softsign log_sigmoid hard_sigmoid hard_silu"
    " hard_tanh hard_shrink soft_shrink sparse_plus sparse_sigmoid"
)
_EXACT = {"hard_shrink"}  # Its value jumps at a joint, and no rounding decides on which side.
_JOINTS = [0.0, 0.5, -0.5, 1.0, -1.0, 3.0, -3.0, 6.0, 0.75, -1.25]


def _joints(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Zero, the places where activations change their formula, and two ordinary numbers."""
    return rng.permuted(np.resize(_JOINTS, shape), axis=-1)


def _flat_rows(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """A row of zeros, a row of one value, a row with one zero, and ordinary rows."""
    x = rng.uniform(0.5, 2, shape) * rng.choice([-1, 1], shape)
    x[0], x[1], x[2, 1] = 0, 1.5, 0
    return x


def _shared_rows(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Two such tensors have their first two rows in common, and zeros in different places."""
    x = _flat_rows(rng, shape)
    x[2:] = x[2:, ::-1]
    return x


JOINTS = {"x": Tensor(2, len(_JOINTS), values=_joints)}
ROWS = {"x": Tensor(5, 4, values=_flat_rows)}
PAIRS = ROWS | {"y": Tensor(5, 4, values=_shared_rows)}
LAST = {"axis": [-1]}


def of_one(op: Any, x: Any, **args: Any) -> Any:
    return op(keras.ops.convert_to_tensor(x), **args)


def of_two(op: Any, x: Any, y: Any, **args: Any) -> Any:
    return op(keras.ops.convert_to_tensor(x), keras.ops.convert_to_tensor(y), **args)


def _rows(names: str, inputs: dict[str, Tensor], twin: Any = None, **vary: Any) -> list[Grid]:
    """The twin is the formula. By default it is NumPy's function of the same name."""

    def row(name: str) -> Grid:
        def formula(x: Any, y: Any = None, *, op: str, **args: Any) -> Any:
            return (twin or getattr(np, name))(*[x, y][: len(inputs)], **args)

        return routine(
            of_one if len(inputs) == 1 else of_two,
            name,
            inputs,
            vary={"op": public(f"ops.{name}"), **vary},
            formula=formula,
            about=[f"ops.{name}"],
            exact=name in _EXACT,
        )

    return list(map(row, names.split()))


def _normalized(x: np.ndarray, order: int, epsilon: float | None) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, order, -1, keepdims=True), epsilon or 1e-7)


def _scaled(x: np.ndarray, axis: int, epsilon: float) -> np.ndarray:
    return x / np.sqrt((x**2).mean(axis, keepdims=True) + epsilon)


def _standardised(x: np.ndarray, axis: int, epsilon: float) -> np.ndarray:
    return _scaled(x - x.mean(axis, keepdims=True), axis, epsilon)


def _distances(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.linalg.norm(x[:, None] - y, axis=-1)


def _from_logits(target: np.ndarray, logits: np.ndarray, from_logits: bool) -> np.ndarray:
    return np.logaddexp(0, logits) - target * logits


_GRIDS = [
    *(_rows(name, JOINTS, ACTIVATIONS[name]) for name in _PIECEWISE.split()),
    _rows("abs fabs sinc i0", JOINTS),
    _rows("clip", JOINTS, lambda x, x_min, x_max: np.clip(x, x_min, x_max), x_min=[-1], x_max=[3]),
    _rows("max min ptp prod cumprod var std", ROWS, **LAST),
    _rows("logsumexp", ROWS, sp.logsumexp, **LAST),
    _rows("softmax", ROWS, sp.softmax, **LAST),
    _rows("log_softmax", ROWS, sp.log_softmax, **LAST),
    _rows("sparsemax", ROWS, ACTIVATIONS["sparsemax"]),
    _rows("norm", ROWS, np.linalg.norm, ord=[None, 1, 3, np.inf], **LAST),
    _rows("normalize", ROWS, _normalized, order=[2, 1, 3], epsilon=[None, 0.25]),
    _rows("rms_normalization", ROWS, _scaled, epsilon=[0.25], **LAST),
    _rows("layer_normalization", ROWS, _standardised, epsilon=[0.25], **LAST),
    _rows("maximum minimum hypot logaddexp logaddexp2", PAIRS),
    _rows("divide_no_nan", PAIRS, lambda x, y: np.where(y, x / y, 0)),
    _rows("cdist", PAIRS, _distances),
    _rows(
        "binary_crossentropy",
        {"x": Tensor(5, 4, values=lambda rng, shape: rng.integers(0, 2, shape)), "y": ROWS["x"]},
        _from_logits,
        from_logits=[True],
    ),
]
CASES = Table([grid for row in _GRIDS for grid in row])
