"""Seeds: the same one repeats, others differ, and a generator moves on."""

from typing import Any

import keras
import numpy as np

from conformance import Tensor, values
from conformance.cases.grid import Table, routine
from conformance.layers._draws import NUMBER, all_differ, as_array, as_generator, as_integer
from conformance.layers._routines import COPIES, functions

from ._laws import FEW, REQUIRED

_FUNCTIONS = [*REQUIRED, "categorical", "shuffle", "dropout"]


def call(function: str, seed: Any) -> Any:
    draw = getattr(keras.random, function)
    if function == "categorical":
        return draw(keras.ops.zeros(FEW), 16, seed=seed)
    if function == "shuffle":
        return draw(keras.ops.arange(128), seed=seed)
    if function == "dropout":
        return draw(keras.ops.ones(FEW), 0.5, seed=seed)
    return draw(FEW, seed=seed, **REQUIRED[function])


def as_numpy_integer(number: int) -> Any:
    return np.int64(number)


def as_global(number: int) -> None:
    keras.utils.set_random_seed(number)


def streams(number: Any, function: str, seed: Any) -> Any:
    """Three draws from a seed, from that seed again, and from two others, one of which is 0."""
    first = int(number[0])
    seeds = map(seed, [first, first, first + 1000, 0])
    return np.array([[as_array(call(function, each)) for _ in range(3)] for each in seeds])


def the_same_seed_repeats(output: Any) -> bool:
    return np.array_equal(output[0], output[1])


def other_seeds_differ(output: Any) -> bool:
    return all_differ(output[1:, 0])


def only_an_integer_gives_one_draw(output: Any, seed: str) -> bool:
    if seed.endswith("integer"):
        return bool(np.all(output == output[:, :1]))
    return all(map(all_differ, output))


def two_seeds(number: Any, seed: Any, apart: int) -> Any:
    seeds = [seed(int(number[0])), seed(int(number[0]) + apart)]
    return np.array([[as_array(call("normal", each)) for _ in range(3)] for each in seeds])


def no_draw_is_shared(output: Any) -> bool:
    return not any(np.array_equal(one, other) for one in output[0] for other in output[1])


def copied_generator(number: Any, copy: Any, seed: bool, name: str | None) -> Any:
    """A config holds the first seed and not the state, so a copy starts again."""
    keras.utils.set_random_seed(int(number[0]))
    made = keras.random.SeedGenerator(int(number[0]) if seed else None, name=name)
    first = as_array(call("normal", made))
    copied = copy(made)
    draws = np.array([first, as_array(call("normal", copied))])
    return {"draws": draws, "named": np.array([1, copied.name == (name or made.name)])}


def only_a_seeded_copy_starts_again(output: Any, copy: str, seed: bool) -> bool:
    return all_differ(output["draws"]) != (seed and copy == "from_config")


def keeps_its_name(output: Any) -> bool:
    return bool(output["named"][1])


class Draws(keras.Layer):
    def __init__(self, function: str, seed: int) -> None:
        super().__init__()
        self.function, self.generator = function, keras.random.SeedGenerator(seed)

    def call(self, x: Any) -> Any:
        return call(self.function, self.generator)


def stateless(layer: Any, x: Any) -> Any:
    layer.build(x.shape)
    state, draws = [variable.value for variable in layer.non_trainable_variables], []
    for _ in range(3):
        drawn, state = layer.stateless_call([], state, x)
        draws.append(drawn)
    return draws


def predicted(layer: Any, x: Any) -> Any:
    """The state must pass from batch to batch, and from one `predict` to the next."""
    model = keras.Sequential([layer])
    model.build(x.shape)
    two = model.predict(np.concatenate([x, x]), batch_size=len(x), verbose=0)
    return [*np.split(two, 2), model.predict(x, batch_size=len(x), verbose=0)]


def in_layer(number: Any, function: str, through: Any) -> Any:
    x = np.ones(FEW, "float32")
    return np.array(
        [list(map(as_array, through(Draws(function, int(number[0])), x))) for _ in "ab"]
    )


def successive_draws_differ(output: Any) -> bool:
    return all_differ(output[0])


# Keras's global generator has under a million states, so two of its draws are equal more often
# than these cases may fail. They take one of a hundred seeds, at none of which that happens.
_SMALL_NUMBER = {"number": Tensor(1, dtype="int32", values=values.integers(1, 101))}

CASES = Table(
    [
        routine(
            streams,
            "seeds",
            _SMALL_NUMBER,
            vary={
                "function": _FUNCTIONS,
                "seed": functions(as_integer, as_generator, as_global, as_numpy_integer),
            },
            random=True,
            properties=[the_same_seed_repeats, other_seeds_differ, only_an_integer_gives_one_draw],
            about=lambda function: [f"random.{function}"],
        ),
        routine(
            two_seeds,
            "two_seeds",
            NUMBER,
            vary={"seed": functions(as_integer, as_generator), "apart": [1, 2**16, 2**31]},
            random=True,
            properties=[no_draw_is_shared],
            about=["random.SeedGenerator"],
        ),
        routine(
            copied_generator,
            "seed_generator",
            _SMALL_NUMBER,
            vary={"seed": [True, False], "name": [None, "noise"], **COPIES},
            together=[["seed", "name", "copy"]],
            random=True,
            properties=[only_a_seeded_copy_starts_again, keeps_its_name],
            about=["random.SeedGenerator"],
        ),
        routine(
            in_layer,
            "generator_in_layer",
            NUMBER,
            vary={"function": ["normal", "dropout"], "through": functions(stateless, predicted)},
            random=True,
            properties=[the_same_seed_repeats, successive_draws_differ],
            about=["random.SeedGenerator"],
        ),
    ]
)
