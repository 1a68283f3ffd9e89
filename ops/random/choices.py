"""The random functions that take a tensor: `categorical`, `shuffle` and `dropout`."""

from typing import Any

import keras
import numpy as np
import scipy.special

from conformance import Tensor, values
from conformance.cases.grid import Table, routine
from conformance.layers._draws import (
    NUMBER,
    agreements,
    as_array,
    form,
    given,
    has_the_dtype,
    has_the_shape,
    is_independent_along_each_axis,
    is_likely,
    rounding,
)
from conformance.layers._routines import functions


def as_tensor(x: Any) -> Any:
    return keras.ops.convert_to_tensor(x)


def as_numpy(x: Any) -> Any:
    return x


_PASSED = {"passed": functions(as_tensor, as_numpy)}


def categorical(
    logits: Any, number: Any, num_samples: int, dtype: Any, masked: bool, passed: Any
) -> Any:
    """Each row of logits comes twice, and the two must draw independently."""
    rows = np.repeat(logits, 2, axis=0)
    if masked:
        rows[:, 1] = -np.inf
    args = given({"dtype": dtype, "seed": int(number[0])})
    tensor = keras.random.categorical(passed(rows), num_samples, **args)
    draws = as_array(tensor).reshape(len(logits), 2, -1)
    return {
        "form": form(tensor, (len(rows), num_samples), dtype or "int32"),
        "counts": (draws[..., None] == np.arange(rows.shape[1])).sum(axis=(1, 2)),
        "agreements": np.concatenate([[[1, 1]], *map(agreements, draws)]),
    }


def classes_follow_the_softmax(output: Any, logits: Any, num_samples: int, masked: bool) -> bool:
    hidden = masked & (np.arange(logits.shape[1]) == 1)
    shares = scipy.special.softmax(np.where(hidden, -np.inf, logits), axis=1)
    counts, trials = output["counts"], 2 * num_samples
    return bool(np.all(counts.sum(axis=1) == trials)) and is_likely(counts, trials, shares, shares)


def shuffle(x: Any, number: Any, axis: int | None, passed: Any, **_: Any) -> Any:
    tensor = keras.random.shuffle(passed(x), seed=int(number[0]), **given({"axis": axis}))
    return {"form": form(tensor, x.shape, x.dtype.name), "shuffled": tensor}


def moves_elements_only_along_the_axis(output: Any, x: Any, axis: int | None) -> bool:
    return np.array_equal(np.sort(output["shuffled"], axis or 0), np.sort(x, axis or 0))


def changes_the_order(output: Any, x: Any) -> bool:
    return not np.array_equal(output["shuffled"], x)


def shuffled_places(number: Any, axis: int) -> Any:
    """Each element is its own index along the axis. The result has that axis first."""
    places = np.indices((16, 17, 18), "int32")[axis]
    tensor = keras.random.shuffle(as_tensor(places), axis, seed=int(number[0]))
    return np.moveaxis(as_array(tensor), axis, 0)


def keeps_slices_whole(output: Any) -> bool:
    """Keras does not say so, but backends must agree, and shuffled rows should still be rows."""
    return bool(np.all(output == output[:, :1, :1]))


def permutation(number: Any) -> Any:
    """Counts the elements that go from each eighth to each eighth, and the neighbours that rise."""
    count = 2**15
    order = as_array(keras.random.shuffle(keras.ops.arange(count), seed=int(number[0])))
    moves = np.histogram2d(np.arange(count), order, bins=8)[0]
    return {"moves": moves, "rises": np.array([np.sum(order[::2] < order[1::2]), count // 2])}


def favours_no_order(output: Any) -> bool:
    """The moves are draws without replacement, which vary less than a binomial count does."""
    moves, (rises, pairs) = output["moves"], output["rises"]
    return is_likely(moves, moves.sum() // 8, 1 / 8, 1 / 8) and is_likely(rises, pairs, 0.5, 0.5)


def dropout(inputs: Any, number: Any, rate: float, noise_shape: Any, passed: Any, **_: Any) -> Any:
    many = np.tile(inputs, (8, 16, 16))
    tensor = keras.random.dropout(passed(many), rate, noise_shape, seed=int(number[0]))
    factors = as_array(tensor) / many.astype("float64")
    kept = factors != 0
    own = kept[tuple(slice(1) if size == 1 else slice(None) for size in noise_shape or ())]
    return {
        "form": form(tensor, many.shape, many.dtype.name),
        "counts": np.array([own.size, own.sum(), np.sum(kept != own)]),
        "factors": np.array([factors[kept].min(), factors.max()]) if kept.any() else np.ones(2),
        "agreements": np.concatenate([[[1, 1]], agreements(own.astype(float))]),
    }


def drops_at_the_rate(output: Any, rate: float, dtype: str) -> bool:
    draws, kept, _ = output["counts"]
    room = rounding(dtype) * (0 < rate < 1)
    return is_likely(kept, draws, 1 - rate - room, 1 - rate + room)


def shares_draws_as_noise_shape_says(output: Any) -> bool:
    return bool(output["counts"][2] == 0)


def scales_up_what_it_keeps(output: Any, rate: float, dtype: str) -> bool | None:
    if rate == 1:
        return None
    return np.allclose(output["factors"], 1 / (1 - rate), rtol=2 * rounding(dtype), atol=0)


_FORM = [has_the_shape, has_the_dtype]
_SPREAD = values.integers(-(10**6), 10**6)

CASES = Table(
    [
        routine(
            categorical,
            "categorical",
            {"logits": Tensor(3, 5, values=values.normal(2, 1)), **NUMBER},
            vary={
                "num_samples": [20000, 1],
                "dtype": [None, "int64", "int8"],
                "masked": [False, True],
                **_PASSED,
            },
            random=True,
            properties=[*_FORM, classes_follow_the_softmax, is_independent_along_each_axis],
            about=["random.categorical"],
        ),
        routine(
            shuffle,
            "shuffle",
            # An axis of 16 keeps its order once in 10**13 shuffles.
            {
                "x": lambda dtype: Tensor(16, 17, 18, dtype=dtype, values=_SPREAD),
                **NUMBER,
            },
            vary={"axis": [None, 1, 2, -1, -3], "dtype": ["float32", "int32"], **_PASSED},
            random=True,
            properties=[*_FORM, moves_elements_only_along_the_axis, changes_the_order],
            about=["random.shuffle"],
        ),
        routine(
            shuffled_places,
            "shuffle_slices",
            NUMBER,
            vary={"axis": [0, 1, -1]},
            random=True,
            properties=[keeps_slices_whole],
            about=["random.shuffle"],
        ),
        routine(
            permutation,
            "shuffle_order",
            NUMBER,
            random=True,
            properties=[favours_no_order],
            about=["random.shuffle"],
        ),
        routine(
            dropout,
            "dropout",
            {
                "inputs": lambda dtype: Tensor(5, 3, 4, dtype=dtype, values=values.uniform(0.5, 2)),
                **NUMBER,
            },
            vary={
                "rate": [0.25, 0.7, 0.0, 1.0],
                "noise_shape": [None, (None, 1, None), (1, 48, None), (40, None, 1)],
                "dtype": ["float32", "float16"],
                **_PASSED,
            },
            random=True,
            vacuous=lambda rate: rate in (0, 1),
            properties=[
                *_FORM,
                drops_at_the_rate,
                shares_draws_as_noise_shape_says,
                scales_up_what_it_keeps,
                is_independent_along_each_axis,
            ],
            about=["random.dropout"],
        ),
    ]
)
