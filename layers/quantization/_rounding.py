"""What each scheme makes of weights and inputs, in NumPy, and values that never lie on a tie."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from conformance import values

Axes = tuple[int, ...]
Rounding = Callable[[np.ndarray, Axes], np.ndarray]

# The float8 mode rounds a bias to bfloat16, which is not documented. These values survive that.
BIASES = values.one_of([odd / 16 for odd in range(-15, 16, 2)])


def off_ties(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Fiftieths whose numerators leave 1 when divided by 4.

    A largest size is then an odd count of them, and a range from a negative to a positive value is
    a multiple of 4. Either way no value is half way between two codes, along any axis or in any
    block. A draw with a value on the ternary threshold is repeated.
    """
    while True:
        counts = 4 * rng.integers(-25, 25, shape) + 1
        if not np.any(2 * counts.size * np.abs(counts) == np.abs(counts).sum()):
            return counts / 50


def exact(x: np.ndarray, axes: Axes) -> np.ndarray:
    return x


def symmetric(x: np.ndarray, axes: Axes, top: int = 127, epsilon: float = 0.0) -> np.ndarray:
    """The largest size along the axes gets the code `top`."""
    step = (np.abs(x).max(axes, keepdims=True) + epsilon) / top
    return step * np.round(x / step)


def in_blocks(x: np.ndarray, axes: Axes, size: int) -> np.ndarray:
    """Each block along the axes has 16 levels, which span its values and include zero."""
    front = tuple(range(len(axes)))
    moved = np.moveaxis(x, axes, front)
    rows = moved.reshape(-1, *moved.shape[len(axes) :])
    blocks = []
    for block in np.split(rows, range(size, len(rows), size)):
        step = (block.max(0, initial=0) - block.min(0, initial=0)) / 15
        blocks.append(step * np.round(block / step))
    return np.moveaxis(np.concatenate(blocks).reshape(moved.shape), front, axes)


def trits(x: np.ndarray, axes: Axes) -> np.ndarray:
    """The rule of BitNet b1.58."""
    beta = np.abs(x).mean()
    return beta * np.sign(x) * (np.abs(x) > beta / 2)


def short_floats(x: np.ndarray, axes: Axes = (), bits: int = 4) -> np.ndarray:
    """Keeps that many significant bits. No value here is beyond float8's normal range."""
    fraction, exponent = np.frexp(x)
    return np.ldexp(np.round(fraction * 2**bits), exponent - bits)


class Rule(NamedTuple):
    weights: Rounding
    inputs: Rounding = exact


# The keys are the names of the functions in _schemes.py.
RULES = {
    "unquantized": Rule(exact),
    "int8": Rule(symmetric, symmetric),
    "int8_weight_only": Rule(symmetric),
    "int8_custom": Rule(partial(symmetric, top=21, epsilon=0.2), partial(symmetric, top=11)),
    "int8_policy": Rule(symmetric, symmetric),
    "int4": Rule(partial(in_blocks, size=128)),
    "int4_blocks": Rule(partial(in_blocks, size=4)),
    "int4_per_channel": Rule(partial(symmetric, top=7)),
    "int4_custom": Rule(partial(symmetric, top=7, epsilon=0.2), symmetric),
    "int4_policy": Rule(partial(in_blocks, size=3)),
    "float8": Rule(short_floats, short_floats),
    "ternary": Rule(trits),
}
