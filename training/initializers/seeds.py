"""What a seed means to each random initializer, before and after a round trip of its config."""

from typing import Any

import keras
import numpy as np

from conformance.cases.grid import Table, routine
from conformance.layers._draws import NUMBER, all_differ, as_array, as_generator, as_integer
from conformance.layers._routines import from_config, functions

_CLASSES = [
    *("RandomNormal", "RandomUniform", "TruncatedNormal", "VarianceScaling", "Orthogonal"),
    *("GlorotNormal", "GlorotUniform", "HeNormal", "HeUniform", "LecunNormal", "LecunUniform"),
]


def unseeded(number: int) -> None:
    """Each initializer then picks one of 10**9 seeds."""


def streams(number: Any, cls: str, seed: Any) -> Any:
    """Two calls each of an initializer, its like, its copy, and those of two other seeds."""
    first, make = int(number[0]), getattr(keras.initializers, cls)
    if seed is unseeded:
        keras.utils.set_random_seed(first)
    made = [make(seed=seed(each)) for each in (first, first, first + 1000, 0)]
    made.insert(2, from_config(made[0]))
    return np.array([[as_array(each((8, 16))) for _ in range(2)] for each in made])


def only_a_generator_moves_on(output: Any, seed: str) -> bool:
    return all(all_differ(calls) == (seed == "as_generator") for calls in output)


def only_a_seed_repeats(output: Any, seed: str) -> bool:
    return np.array_equal(output[0], output[1]) == (seed != "unseeded")


def a_copy_keeps_the_seed_or_its_absence(output: Any, seed: str) -> bool:
    return np.array_equal(output[0], output[2]) == (seed != "unseeded")


def other_seeds_differ(output: Any) -> bool:
    return all_differ(output[[0, 3, 4], 0])


CASES = Table(
    [
        routine(
            streams,
            "seeds",
            NUMBER,
            vary={"cls": _CLASSES, "seed": functions(as_integer, as_generator, unseeded)},
            random=True,
            properties=[
                only_a_generator_moves_on,
                only_a_seed_repeats,
                a_copy_keeps_the_seed_or_its_absence,
                other_seeds_differ,
            ],
            about=lambda cls: [f"initializers.{cls}"],
            differentiable=False,
        )
    ]
)
