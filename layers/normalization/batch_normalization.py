"""Normalizes by the batch's moments in training, and by their moving averages otherwise."""

from typing import Any

import numpy as np
from keras import KerasTensor, layers

from conformance import Dim, Lazy, Tensor, case, values

from ._family import AFFINE, affine, along, misses_the_features, static_along

EPSILON = 1e-3
# Enough steps for a variance, even under a mask.
STEPS = Tensor("batch", Dim("steps", min=3), 4, values=values.normal(1, 2))
CLIPPING = {"rmin": 0.8, "rmax": 3.0, "dmax": 0.5}


def moments(x: np.ndarray, axis: int, kept: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    rows = np.moveaxis(x, axis, -1).reshape(-1, x.shape[axis]) if kept is None else x[kept]
    return rows.mean(0), rows.var(0)


def formula(
    x: np.ndarray, x_mask: Any, weights: list[np.ndarray], training: bool, **args: Any
) -> np.ndarray:
    axis = args["axis"]
    mean, variance = moments(x, axis, x_mask) if training and args["trainable"] else weights[-2:]
    y = (x - along(mean, x, axis)) / np.sqrt(along(variance, x, axis) + args["epsilon"])
    return affine(y, weights, axis, args["scale"], args["center"])


def illegal(axis: int, rank: int, variant: frozenset[str], training: bool) -> bool:
    # With moments for each step, a step that every row masks has none.
    masked = training and axis != -1 and bool(variant & {"masked", "mask_consumed"})
    return masked or misses_the_features(axis, rank)


@case(
    x=static_along,
    vary={"rank": [3, 2, 4], "axis": [-1, 1, -2], **AFFINE, "trainable": [True, False]},
    illegal=illegal,
    formula=formula,
    masking=True,
    training=True,
    mixes_rows=lambda training: training,
)
def batch_normalization(x: KerasTensor, rank: int, **args: Any) -> KerasTensor:
    return layers.BatchNormalization(**args)(x)


class CallThenInfer(layers.Wrapper):
    """The second output shows the moving averages that the first call left."""

    def call(self, x: Any, kept: Any, training: bool | None = None) -> list[Any]:
        return [self.layer(x, mask=kept, training=training), self.layer(x, training=False)]

    def build(self, x_shape: Any) -> None:
        super().build(x_shape)


def averaged(
    x: np.ndarray, kept: np.ndarray, weights: list[np.ndarray], momentum: float, training: bool
) -> list[np.ndarray]:
    moving = np.array(weights[2:])
    used = np.array(moments(x, -1, kept)) if training else moving
    pairs = [used, momentum * moving + (1 - momentum) * used]
    return [affine((x - mean) / np.sqrt(var + EPSILON), weights, -1) for mean, var in pairs]


def adds_nothing(variant: frozenset[str]) -> bool:
    """The grids below are about training, and the first one has the other variants."""
    return variant not in (set(), {"training"}, {"training", "mixed_float16"})


@case(
    x=STEPS,
    kept=Tensor("batch", "steps", dtype="bool", values=values.mask()),
    vary={"momentum": [0.75, 0.99, 0.0]},
    illegal=adds_nothing,
    formula=averaged,
    differentiable=lambda training: not training,  # No gradient flows through an assignment.
    training=True,
    mixes_rows=lambda training: training,
)
def batch_normalization_averages(x: KerasTensor, kept: KerasTensor, **args: Any) -> Any:
    return CallThenInfer(layers.BatchNormalization(**args))(x, kept)


def renormalized(
    x: np.ndarray, weights: list[np.ndarray], training: bool, **args: Any
) -> np.ndarray:
    """In training this is the second call, so that `renorm_momentum` has acted once."""
    if not training:
        return affine((x - weights[2]) / np.sqrt(weights[3] + EPSILON), weights, -1)
    mean, variance = moments(x, -1, None)
    deviation, momentum = np.sqrt(variance + EPSILON), args["renorm_momentum"]
    slow_mean = momentum * weights[-2] + (1 - momentum) * mean
    slow_deviation = np.maximum(momentum * weights[-1] + (1 - momentum) * deviation, EPSILON**0.5)
    r, d = deviation / slow_deviation, (mean - slow_mean) / slow_deviation
    if args["renorm_clipping"]:
        r = r.clip(CLIPPING["rmin"], CLIPPING["rmax"])
        d = d.clip(-CLIPPING["dmax"], CLIPPING["dmax"])
    return affine((x - mean) / deviation * r + d, weights, -1)


@case(
    x=STEPS,
    vary={
        "renorm_clipping": [Lazy("clipped", lambda: dict(CLIPPING)), None],
        "renorm_momentum": [0.5, 0.75],
    },
    illegal=adds_nothing,
    formula=renormalized,
    training=True,
    mixes_rows=lambda training: training,
    repeat=lambda training: 2 if training else 1,
)
def batch_renormalization(x: KerasTensor, **args: Any) -> KerasTensor:
    return layers.BatchNormalization(renorm=True, **args)(x)
