"""The values that a user's model is fed."""

import math
from typing import Any

import numpy as np

from ..cases import values
from ..cases.values import Domain, Shape
from .profile import Input

_FLOATS = {
    "normal": (values.normal(), "normal values"),
    "positive": (values.uniform(0.1, 2), "values from 0.1 to 2"),
    "pixels": (values.uniform(0, 255), "pixels from 0 to 255"),
    "fractions": (values.uniform(0, 1), "pixels from 0 to 1"),
    "bits": (values.integers(0, 2), "zeros and ones, for want of an --example"),
}


def domain(given: Input, example: Any) -> Domain:
    if given.kind == "example":
        return repeating(example[given.name])
    if given.kind == "words":
        return values.one_of(given.words)
    if given.kind == "sentences":
        return lambda rng, shape: np.array(
            [_sentence(rng, given.words) for _ in range(math.prod(shape))]
        ).reshape(shape)
    if given.kind == "tokens":
        least = int(given.vocabulary > 2)
        return lambda rng, shape: rng.integers(least, given.vocabulary, shape) * _kept(shape)
    if given.kind == "adapted":
        return lambda rng, shape: rng.normal(given.mean, given.deviation, shape)
    if given.kind == "padded":  # Its `mean` is the value that marks a padded step.
        return lambda rng, shape: np.where(
            _kept(shape[:-1])[..., None], rng.normal(size=shape), given.mean
        )
    if given.kind == "mask":
        return lambda rng, shape: _kept(shape)
    return _FLOATS[given.kind][0]


def in_words(given: Input) -> str:
    others = {
        "example": "the example, repeated or cut to each size",
        "words": "entries of its vocabulary, and any others that it takes",
        "sentences": "sentences of known and unknown words, with capitals and punctuation",
        "tokens": f"token ids below {given.vocabulary}, padded with 0",
        "mask": "a padding mask",
        "padded": f"normal values, padded with {given.mean}",
        "adapted": "values like those that its preprocessing expects",
    }
    return others.get(given.kind) or _FLOATS[given.kind][1]


def _sentence(rng: np.random.Generator, words: tuple[str, ...]) -> str:
    """Most have a dozen words or so, and some have hundreds."""
    count = rng.integers(8, 20) if rng.random() < 0.8 else rng.integers(20, 300)
    styles = rng.choice(["{} ", "{} ", "{} ", "{},  ", "({}) ", "{}!\n", "'{}'\t"], count)
    drawn = [word.title() if rng.random() < 0.2 else word for word in rng.choice(words, count)]
    return "".join(style.format(word) for style, word in zip(styles, drawn, strict=True))


def _kept(shape: Shape) -> np.ndarray:
    """Every other row is padded at its end. None is empty, which many models answer with NaN."""
    kept = np.ones(shape, bool)
    if len(shape) > 1:
        kept[::2, ..., (shape[-1] + 1) // 2 :] = False
    return kept


def repeating(*arrays: np.ndarray) -> Domain:
    """Gives the array that has the wanted shape, or else the first, repeated or cut to fit."""

    def draw(rng: np.random.Generator, shape: Shape) -> np.ndarray:
        found = next((array for array in arrays if array.shape == shape), arrays[0])
        for axis, size in enumerate(shape):
            if size != found.shape[axis]:
                start = rng.integers(found.shape[axis]) if axis == 0 else 0
                found = np.take(found, start + np.arange(size), axis, mode="wrap")
        return np.array(found)

    return draw
