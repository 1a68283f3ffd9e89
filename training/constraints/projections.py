"""Constraints: where each puts a weight, when it is called and after a step of training."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor
from conformance.cases.grid import Grid, Table, routine
from conformance.layers._draws import given
from conformance.layers._routines import COPIES, functions, public

_SHAPES = {2: (4, 6), 1: (5,), 4: (2, 3, 4, 5)}
_AXES = [None, 1, -1, [0, 1, 2], (0, -1)]


def _varied(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Norms fall on both sides of the limits, and far above the epsilon that Keras adds to them."""
    sizes = rng.uniform(0.5, 1, shape) * np.geomspace(0.15, 3, shape[-1])
    signs = rng.permutation(np.resize([1, -1], sizes.size)).reshape(shape)
    return np.asarray(signs * sizes)


def called(constraint: Any, w: Any) -> Any:
    return constraint(keras.ops.convert_to_tensor(w))


def on_numpy(constraint: Any, w: Any) -> Any:
    return constraint(w)


def after_step(constraint: Any, w: Any) -> Any:
    """The step takes the weight from twice `w` to `w`, and the constraint must come after it."""
    weight = keras.Layer().add_weight(w.shape, 2 * w, w.dtype.name, constraint=constraint)
    keras.optimizers.SGD(1.0).apply([keras.ops.convert_to_tensor(w)], [weight])
    return weight.value


def project(
    w: Any, make: Any, copy: Any, through: Any, rank: int, dtype: str, zeroed: bool, **args: Any
) -> Any:
    if zeroed:
        w = w * (np.arange(w.shape[-1]) != 1)
    projected = through(copy(make(**given(args))), w)
    return {"weight": projected, "has_the_dtype": np.array(keras.ops.dtype(projected) == dtype)}


def fitted(w: Any, cls: str) -> Any:
    """The loss is the sum of the squares of the kernel, so the step halves it."""
    dense = keras.layers.Dense(w.shape[1], use_bias=False, kernel_constraint=cls)
    model = keras.Sequential([keras.Input((len(w),)), dense])
    model.set_weights([2 * w])
    model.compile(keras.optimizers.SGD(w.size / 4), "mse")
    model.fit(np.eye(len(w), dtype="float32"), np.zeros_like(w), verbose=0)
    return dense.kernel.value


def _projected(cls: str, w: np.ndarray, args: dict[str, Any]) -> np.ndarray:
    """Each vector keeps its direction and gets a new norm. One of zeros has no direction."""
    if cls == "NonNeg":
        return np.where(w > 0, w, 0)
    norms = np.sqrt(np.sum(w**2, tuple(np.atleast_1d(args.get("axis", 0))), keepdims=True))
    if cls == "UnitNorm":
        wanted = np.ones_like(norms)
    elif cls == "MaxNorm":
        wanted = np.minimum(norms, args.get("max_value", 2))
    else:
        inside = np.clip(norms, args.get("min_value", 0), args.get("max_value", 1))
        wanted = norms + args.get("rate", 1) * (inside - norms)
    return np.where(norms > 0, w * wanted / norms, 0)


def _lacks_the_axis(rank: int, axis: Any = None) -> bool:
    return axis is not None and max(np.max(axis) + 1, np.size(axis)) > rank


def _row(name: str, cls: str, **vary: Any) -> Grid:
    def formula(w: np.ndarray, zeroed: bool, **args: Any) -> Any:
        w = w * (np.arange(w.shape[-1]) != 1) if zeroed else w
        return {"weight": _projected(cls, w, given(args)), "has_the_dtype": np.True_}

    ways = {
        "through": functions(called, on_numpy, after_step),
        "rank": [*_SHAPES],
        "dtype": ["float32", "float16"],
        "zeroed": [False, True],
    }
    return routine(
        project,
        name,
        {"w": lambda rank, dtype: Tensor(*_SHAPES[rank], dtype=dtype, values=_varied)},
        vary={"make": public(f"constraints.{cls}"), **vary, **COPIES, **ways},
        illegal=_lacks_the_axis,
        formula=formula,
        precision=lambda dtype: dtype,
        about=[f"constraints.{cls}"],
        differentiable=lambda through, zeroed: through == "called" and not zeroed,
    )


CASES = Table(
    [
        _row("max_norm", "MaxNorm", max_value=[None, 0.7, 5], axis=_AXES),
        _row(
            "min_max_norm",
            "MinMaxNorm",
            min_value=[None, 0.6],
            max_value=[None, 2.5],
            rate=[None, 0.3],
            axis=_AXES,
        ),
        _row("non_neg", "NonNeg"),
        _row("unit_norm", "UnitNorm", axis=_AXES),
        routine(
            fitted,
            "in_fit",
            {"w": Tensor(*_SHAPES[2], values=_varied)},
            vary={"cls": ["MaxNorm", "MinMaxNorm", "NonNeg", "UnitNorm"]},
            formula=lambda w, cls: _projected(cls, w, {}),
            about=lambda cls: [f"constraints.{cls}"],
            differentiable=False,
        ),
    ]
)
