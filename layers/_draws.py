"""Summaries of random draws, and the tests that they must pass."""

from typing import Any

import keras
import numpy as np
import scipy.stats

from conformance import Tensor, values

# Every test is the exact tail of a binomial distribution, and fails by chance at most this often.
# The random functions and initializers make under 200,000 tests on four backends, so a run has
# fewer than one false alarm in a million. With 120,000 draws, a scale that is 5% off is 13
# standard errors away, and 7 fail a test.
CHANCE = 1e-12

# The seed that Keras is given. It is an input, so that a run with another seed draws anew.
NUMBER = {"number": Tensor(1, dtype="int32", values=values.integers(1, 10**9))}
FLOATS = [None, "float16", "bfloat16", "float64"]


def given(args: dict[str, Any]) -> dict[str, Any]:
    """An argument that is `None` is left out, so that Keras's default is tested."""
    return {name: value for name, value in args.items() if value is not None}


def as_array(tensor: Any) -> np.ndarray:
    return np.asarray(keras.ops.convert_to_numpy(tensor), "float64")


def form(tensor: Any, shape: Any, dtype: str | None) -> np.ndarray:
    """The rank, and whether shape and dtype are right. Keras documents that it narrows 64 bits."""
    asked = dtype or keras.config.floatx()
    allowed = (asked, asked.replace("64", "32"))
    right = [tuple(tensor.shape) == tuple(shape), keras.ops.dtype(tensor) in allowed]
    return np.array([len(shape) + 1, *right])


def has_the_shape(output: Any) -> bool:
    return bool(output["form"][1])


def has_the_dtype(output: Any) -> bool:
    return bool(output["form"][2])


def quantiles(draws: np.ndarray) -> dict[str, np.ndarray]:
    """Summarizes along the first axis. The very extremes take more draws: see `random/extremes`."""
    count = len(draws)
    ranks = np.array([20, 200, *np.arange(1, 16) * count // 16, count - 199, count - 19])
    return {
        "counts": np.array([count, np.count_nonzero(~np.isfinite(draws))]),
        "ranks": ranks.reshape(-1, *[1] * (draws.ndim - 1)),
        "quantiles": np.sort(draws, axis=0)[ranks - 1],
    }


def agreements(draws: np.ndarray) -> np.ndarray:
    """For each axis, how often two neighbours move the same way, and how often opposite ways.

    Each moves from one place to its mirror image, and no draw is used twice. So for independent
    draws of any one distribution, the two counts are the heads and tails of a fair coin.
    """
    counts = []
    for axis, size in enumerate(draws.shape):
        sides = [draws.take(np.arange(i, size // 2 * 2, 2), axis).ravel() for i in (0, 1)]
        first, second = (np.sign(side - side[::-1])[: len(side) // 2] for side in sides)
        counts.append([np.sum(first * second > 0), np.sum(first * second < 0)])
    return np.array(counts)


def summary(tensor: Any, shape: Any, dtype: str | None) -> dict[str, np.ndarray]:
    draws = as_array(tensor)
    parts = {"form": form(tensor, shape, dtype), "agreements": agreements(draws)}
    return parts | quantiles(draws.ravel())


def is_likely(successes: Any, trials: Any, low: Any, high: Any) -> bool:
    """Whether these successes can come from some probability between `low` and `high`."""
    enough = scipy.stats.binom.cdf(successes, trials, np.clip(low, 0, 1)) > CHANCE
    not_too_many = scipy.stats.binom.sf(successes - 1, trials, np.clip(high, 0, 1)) > CHANCE
    return bool(np.all(enough & not_too_many))


def rounding(dtype: str | None) -> float:
    """Two steps between floats near 1."""
    return {"float16": 2.0**-9, "bfloat16": 2.0**-6}.get(str(dtype), 2.0**-22)


def fits(output: Any, law: Any, dtype: str | None) -> bool:
    """Each quantile has a likely number of draws below it, for a law from `scipy.stats`."""
    found, step = output["quantiles"], rounding(dtype)
    room = step * (np.abs(found) + np.abs(law.mean()) + law.std()) + 1e-30
    # A 16-bit draw may be made from as few random bits, which rounds its probability too.
    low, high = law.cdf(found - room) - step / 2, law.cdf(found + room) + step / 2
    ranks, count = output["ranks"], output["counts"][0]
    return is_likely(ranks, count, 0, high) and is_likely(ranks - 1, count, low, 1)


def is_finite(output: Any) -> bool:
    return bool(output["counts"][1] == 0)


def is_independent_along_each_axis(output: Any) -> bool:
    counts = output["agreements"]
    return is_likely(counts[:, 0], counts.sum(axis=1), 0.5, 0.5)


OF_A_SUMMARY = [has_the_shape, has_the_dtype, is_finite, is_independent_along_each_axis]


def as_integer(number: int) -> Any:
    return number


def as_generator(number: int) -> Any:
    return keras.random.SeedGenerator(number)


def all_differ(draws: np.ndarray) -> bool:
    """The draws along the first axis are each too long to recur by chance."""
    return len(np.unique(draws, axis=0)) == len(draws)
