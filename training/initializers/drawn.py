"""Initializers that draw each weight from one distribution."""

import math
from typing import Any

import keras
import numpy as np
import scipy.stats

from conformance.cases.grid import Grid, Table, routine
from conformance.layers._draws import NUMBER, OF_A_SUMMARY, fits, given, summary
from conformance.layers._routines import COPIES, public

# Each has 122,880 weights. Where a fan is small, an error of one in it shows.
_KERNEL, _MATRIX = (24, 20, 16, 16), (3, 40960)
_SHAPES = [_KERNEL, _MATRIX, (122880,), (1, 122880), (61440, 2), (2, 3, 20480), (2, 3, 4, 1024, 5)]
# The scale, mode and distribution that give the variance which each of these documents.
PRESETS = {
    "GlorotNormal": (1, "fan_avg", "truncated_normal"),
    "GlorotUniform": (1, "fan_avg", "uniform"),
    "HeNormal": (2, "fan_in", "truncated_normal"),
    "HeUniform": (2, "fan_in", "uniform"),
    "LecunNormal": (1, "fan_in", "truncated_normal"),
    "LecunUniform": (1, "fan_in", "uniform"),
    "VarianceScaling": (1, "fan_in", "truncated_normal"),
}


def initialize(
    number: Any, make: Any, copy: Any, shape: Any = _KERNEL, dtype: Any = None, **args: Any
) -> Any:
    initializer = copy(make(seed=int(number[0]), **given(args)))
    return summary(initializer(shape, dtype=dtype), shape, dtype)


def from_tensors(number: Any, make: Any, copy: Any, **args: Any) -> Any:
    tensors = {name: keras.ops.convert_to_tensor(value) for name, value in args.items()}
    return initialize(number, make, copy, **tensors)


def fan(shape: Any, mode: str, input_axes: Any, output_axes: Any) -> float:
    """A kernel's axes are its window, its inputs and its outputs. A vector's axis is both."""
    window = list(range(len(shape) - 2))
    fan_in = math.prod(shape[i] for i in input_axes or [*window, max(len(shape) - 2, 0)])
    fan_out = math.prod(shape[i] for i in output_axes or [*window, -1])
    return float({"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[mode])


def has_the_scaled_variance(output: Any, make: str, shape: Any, **args: Any) -> bool:
    preset = PRESETS[make.removeprefix("initializers.")]
    args = {**dict(zip(("scale", "mode", "distribution"), preset, strict=True)), **given(args)}
    units = fan(shape, args["mode"], args.get("input_axes"), args.get("output_axes"))
    stddev = np.sqrt(args["scale"] / units)
    if args["distribution"] == "uniform":
        law = scipy.stats.uniform(-stddev * np.sqrt(3), 2 * stddev * np.sqrt(3))
    elif args["distribution"] == "untruncated_normal":
        law = scipy.stats.norm(0, stddev)
    else:
        law = scipy.stats.truncnorm(-2, 2, 0, stddev / scipy.stats.truncnorm.std(-2, 2))
    return fits(output, law, args.get("dtype"))


def follows_its_distribution(output: Any, make: str, dtype: Any = None, **args: Any) -> bool:
    args = {"mean": 0, "stddev": 0.05, "minval": -0.05, "maxval": 0.05} | given(args)
    if make.endswith("RandomUniform"):
        law = scipy.stats.uniform(args["minval"], args["maxval"] - args["minval"])
    elif make.endswith("TruncatedNormal"):
        law = scipy.stats.truncnorm(-2, 2, args["mean"], args["stddev"])
    else:
        law = scipy.stats.norm(args["mean"], args["stddev"])
    return fits(output, law, dtype)


def _row(name: str, cls: str, illegal: Any = None, function: Any = initialize, **vary: Any) -> Grid:
    law = has_the_scaled_variance if cls in PRESETS else follows_its_distribution
    return routine(
        function,
        name,
        NUMBER,
        vary={"make": public(f"initializers.{cls}"), **vary, **COPIES},
        illegal=illegal,
        random=True,
        properties=[*OF_A_SUMMARY, law],
        about=[f"initializers.{cls}"],
        differentiable=False,
    )


def _is_unclear(make: str, input_axes: Any, output_axes: Any, mode: Any = None) -> bool:
    """Where only one fan's axes are given, Keras does not say what the other fan is."""
    mode = mode or PRESETS[make.removeprefix("initializers.")][1]
    if input_axes and not output_axes:
        return bool(mode != "fan_in")
    return bool(output_axes and not input_axes and mode != "fan_out")


def _of_tensors(name: str, cls: str, **vary: Any) -> Grid:
    """These arguments are documented to take scalar tensors too."""
    return _row(f"{name}_of_tensors", cls, function=from_tensors, **vary)


def _preset(name: str, cls: str) -> Grid:
    axes = {"input_axes": [None, [1]], "output_axes": [None, [0]]}
    return _row(name, cls, _is_unclear, shape=[_MATRIX, _KERNEL], **axes)


_DTYPES = [None, "float16"]  # The random functions have cases for the others.
_BELL = {"mean": [None, -1.5], "stddev": [None, 0.7], "dtype": _DTYPES}
_MODES = ["fan_in", "fan_out", "fan_avg"]

CASES = Table(
    [
        _row("random_normal", "RandomNormal", **_BELL),
        _row("truncated_normal", "TruncatedNormal", **_BELL),
        _row(
            "random_uniform",
            "RandomUniform",
            minval=[None, -2.0],
            maxval=[None, 0.5],
            dtype=_DTYPES,
        ),
        _of_tensors("random_normal", "RandomNormal", mean=[-1.5], stddev=[0.7]),
        _of_tensors("truncated_normal", "TruncatedNormal", mean=[-1.5], stddev=[0.7]),
        _of_tensors("random_uniform", "RandomUniform", minval=[-2.0], maxval=[0.5]),
        _row(
            "variance_scaling",
            "VarianceScaling",
            shape=[_MATRIX],
            scale=[None, 0.3],
            mode=[None, *_MODES[1:]],
            distribution=[None, "untruncated_normal", "uniform", "normal"],
            dtype=[None, "float16"],
        ),
        # The ends of a uniform distribution show an error of a thousandth in its scale.
        _row("fans", "VarianceScaling", distribution=["uniform"], shape=_SHAPES, mode=_MODES),
        _row(
            "fans_of_axes",
            "VarianceScaling",
            _is_unclear,
            distribution=["uniform"],
            shape=[_SHAPES[-1]],
            mode=_MODES,
            input_axes=[[0], [1, 2], (-1, 0), None],
            output_axes=[[-2], [4, 1], None],
        ),
        _preset("glorot_normal", "GlorotNormal"),
        _preset("glorot_uniform", "GlorotUniform"),
        _preset("he_normal", "HeNormal"),
        _preset("he_uniform", "HeUniform"),
        _preset("lecun_normal", "LecunNormal"),
        _preset("lecun_uniform", "LecunUniform"),
    ]
)
