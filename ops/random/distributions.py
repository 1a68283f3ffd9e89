"""The random functions that fill a shape: their distributions, ranges, shapes and dtypes."""

from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Grid, Table, routine
from conformance.layers._draws import (
    CHANCE,
    FLOATS,
    NUMBER,
    OF_A_SUMMARY,
    as_array,
    form,
    given,
    has_the_dtype,
    has_the_shape,
    is_finite,
    quantiles,
    rounding,
    summary,
)
from conformance.layers._routines import functions, public

from ._laws import FEW, MANY, REQUIRED, follows_its_distribution, law


def draw(number: Any, function: Any, dtype: str | None, **args: Any) -> Any:
    draws = function(MANY, seed=int(number[0]), **given({"dtype": dtype, **args}))
    default = "int32" if function is keras.random.randint else None
    return summary(draws, MANY, dtype or default)


def _row(name: str, dtypes: list[Any] = FLOATS, **vary: Any) -> Grid:
    def illegal(dtype: Any, **args: Any) -> bool:
        """The other dtypes meet only the last value of each argument, which saves time."""
        return dtype is not None and any(args[key] != each[-1] for key, each in vary.items())

    return routine(
        draw,
        name,
        NUMBER,
        vary={"function": public(f"random.{name}"), **vary, "dtype": dtypes},
        illegal=illegal,
        random=True,
        properties=[*OF_A_SUMMARY, follows_its_distribution],
        about=[f"random.{name}"],
    )


def as_lists(value: Any) -> Any:
    return value


def as_arrays(value: Any) -> Any:
    return np.array(value)


def as_float_tensors(value: Any) -> Any:
    return keras.ops.convert_to_tensor(value, "float32")


def draw_for_each(number: Any, function: Any, passed: Any, by_row: bool, **args: Any) -> Any:
    """The parameters are broadcast, so each column, or each row, has a distribution of its own."""
    shape = (4, 8192) if by_row else (8192, 4)
    args = {name: [[v] for v in each] if by_row else each for name, each in args.items()}
    tensor = function(shape, seed=int(number[0]), **{k: passed(v) for k, v in args.items()})
    draws = as_array(tensor)
    return {"form": form(tensor, shape, None), **quantiles(draws.T if by_row else draws)}


def _broadcast(name: str, **vary: Any) -> Grid:
    ways = {"passed": functions(as_lists, as_arrays, as_float_tensors), "by_row": [False, True]}
    return routine(
        draw_for_each,
        f"{name}_of_arrays",
        NUMBER,
        vary={"function": public(f"random.{name}"), **vary, **ways},
        illegal=lambda passed, by_row: by_row and passed != "as_lists",
        random=True,
        properties=[has_the_shape, has_the_dtype, is_finite, follows_its_distribution],
        about=[f"random.{name}"],
    )


def extremes(number: Any, function: str, shape: Any) -> Any:
    draws = getattr(keras.random, function)(shape, seed=int(number[0]), **REQUIRED[function])
    draws = keras.ops.convert_to_numpy(draws)
    ends = np.array([draws.min(), draws.max(), draws.size], "float64")
    return {"extremes": ends, "first": draws.ravel()[:16]}


def stays_in_its_range(output: Any, function: str) -> bool:
    """Where the distribution has no end, the range is as far as chance takes so many draws."""
    low, high, count = output["extremes"]
    right = law(function, REQUIRED[function])
    first, last = right.support()
    least = first if np.isfinite(first) else right.ppf(CHANCE / count)
    most = last if np.isfinite(last) else right.isf(CHANCE / count)
    return bool(least - rounding(None) <= low and high <= most + rounding(None))


def largest_uniform(number: Any, dtype: str) -> Any:
    draws = as_array(keras.random.uniform(MANY, dtype=dtype, seed=int(number[0])))
    return np.array([draws.max(), draws.mean()])


def excludes_maxval(output: Any) -> bool:
    return bool(output[0] < 1)


def small_draw(number: Any, function: str, shape: Any, floatx: str) -> Any:
    before = keras.config.floatx()
    keras.config.set_floatx(floatx)
    try:
        draws = getattr(keras.random, function)(shape, seed=int(number[0]), **REQUIRED[function])
    finally:
        keras.config.set_floatx(before)
    return {"form": form(draws, shape, "int32" if function == "randint" else floatx)}


# JAX takes seconds to compile one of these for each shape and dtype, so they meet fewer.
_SLOW = ("gamma", "beta", "binomial")
_FEW_FLOATS = [None, "float16", "float64"]


def _is_spare(function: str, shape: Any, floatx: str) -> bool:
    return (floatx == "float16") != (shape == MANY) or (function in _SLOW and shape == ())


def _about(function: str) -> list[str]:
    return [f"random.{function}"]


_BELL: dict[str, Any] = {"mean": [None, -1.5], "stddev": [None, 3]}

CASES = Table(
    [
        _row("normal", **_BELL),
        _row("truncated_normal", **_BELL),
        _row("uniform", minval=[None, -2.5], maxval=[None, 3]),
        _row(
            "randint",
            [None, "int64", "int16", "int8", "uint8"],
            minval=[0, -4, 5],
            maxval=[7, 100],
        ),
        # Samplers change their method where alpha passes 1, and where few successes are expected.
        _row("gamma", alpha=[2.5, 3, 0.4]),
        _row("beta", _FEW_FLOATS, alpha=[2.5, 0.2], beta=[4.0, 0.15]),
        _row("binomial", _FEW_FLOATS, counts=[12.0, 1, 90], probabilities=[0.3, 0.85]),
        _broadcast("beta", alpha=[[0.6, 2.0, 5.0, 1.0]], beta=[[0.7, 4.0, 2.0, 1.0]]),
        _broadcast("binomial", counts=[[3, 12, 90, 5]], probabilities=[[0.2, 1.0, 0.7, 0.0]]),
        routine(
            extremes,
            "extremes",
            NUMBER,
            vary={"function": [*REQUIRED], "shape": [(2048, 2048), MANY]},
            # The quick functions draw enough to show a stray value in every 200,000, at any seed.
            illegal=lambda function, shape: (function in _SLOW) != (shape == MANY),
            random=True,
            properties=[stays_in_its_range],
            about=_about,
        ),
        # In other ranges rounding can reach `maxval` in every framework, and in 32 bits it is too
        # rare to show at every seed.
        routine(
            largest_uniform,
            "uniform_below_one",
            NUMBER,
            vary={"dtype": ["float16", "bfloat16"]},
            random=True,
            properties=[excludes_maxval],
            about=["random.uniform"],
        ),
        routine(
            small_draw,
            "shapes",
            NUMBER,
            vary={
                "function": [*REQUIRED],
                "shape": [FEW, (), (0, 3), list(FEW), MANY],
                "floatx": ["float32", "float16"],
            },
            illegal=_is_spare,
            random=True,
            vacuous=True,
            properties=[has_the_shape, has_the_dtype],
            about=_about,
        ),
    ]
)
