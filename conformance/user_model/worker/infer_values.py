"""What a user's model's inputs hold, from the layers that take them."""

import functools
import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from ... import trees
from ...cases.tensors import Dim
from ...cases.weights_and_inputs import as_dtype
from ...errors import UsageError
from ...records.observation import Failure
from ...worker.attempt import attempt
from ...worker.build import all_layers, feed, graph_of
from ...worker.to_numpy import to_outputs
from ..input_values import domain
from ..profile import Input, Kind
from .call_tracer import is_tensor, trace

Taker = tuple[Any, str]  # A layer or op, and the argument in which it gets the input.
_MOST_WORDS = 50
_RANGES = (2000, 100, 10, 4)
_ABOUT_SOUND = re.compile(r"audio|wav|pcm|speech|sound|spectrogram", re.IGNORECASE)
_LEAST_WINDOW = 128
_BITS = 24  # So many random values do not turn up in another tensor by chance.


def plain_guess(model: Any, given: Input) -> Input:
    """Values that any model accepts. They are used while the sizes are being found."""
    if given.kind == "example":
        return given
    if given.dtype != "string":
        return replace(given, kind="bits")
    kinds = keras.layers.StringLookup | keras.layers.TextVectorization
    layer = next((e for e in all_layers(model) if isinstance(e, kinds) and _words(e)), None)
    if layer is None:
        raise UsageError(f"The text of '{given.name}' cannot be inferred. Give --example FILE.npz.")
    return replace(given, kind=_kind_of_words(layer), words=_words(layer))


def with_audio(model: Any, given: Input, dims: Sequence[Dim]) -> Input:
    """Samples of sound go by their name, by a spectrogram, or by the long window that they need."""
    free = [dim for dim in dims if dim.name in given.axes[1:]]
    channels = math.prod(axis for axis in given.axes[1:] if isinstance(axis, int))
    if len(free) != 1 or channels > 2 or "float" not in given.dtype:
        return given
    words = [given.name, *(type(layer).__name__ for layer in all_layers(model))]
    is_audio = any(map(_ABOUT_SOUND.search, words)) or free[0].min >= _LEAST_WINDOW
    return replace(given, is_audio=is_audio)


def infer_values(
    model: Any, structure: Any, inputs: list[Input], sizes: dict[str, int]
) -> list[Input]:
    """Infers each input's values from its name, its shape and the layers that it feeds."""
    rng = np.random.default_rng(0)
    fewest = min(math.prod(each.shape(sizes)) for each in inputs)
    calls = [_takers(model, structure, inputs, sizes, rng) for _ in range(-(-_BITS // fewest))]
    declared = graph_of(model) is not None
    # An image may be cropped or resized before it is rescaled.
    early = itertools.takewhile(lambda layer: not layer.weights, all_layers(model))
    scaling = [(each, "") for each in early if isinstance(each, keras.layers.Rescaling)]
    scaling = scaling if len(inputs) == 1 else []
    found = [
        _by_use(each, [t for t in first if all(t in call for call in rest)] + scaling, declared)
        for each, first, *rest in zip(inputs, *calls, strict=True)
    ]
    # Only torch raises for every index that is out of range, and so tells how far integers may go.
    if keras.config.backend() == "torch":
        for index in (index for index, each in enumerate(found) if each.kind == "bits"):
            found[index] = _widest(model, structure, found, index, sizes)
    return found


def _widest(
    model: Any, structure: Any, inputs: list[Input], index: int, sizes: dict[str, int]
) -> Input:
    """The input with the largest of a few ranges of integers that the model takes."""
    rng, given = np.random.default_rng(0), inputs[index]
    fed = [as_dtype(domain(i, None)(rng, i.shape(sizes)), i.dtype) for i in inputs]
    for count in (n for n in _RANGES if n <= np.iinfo(given.dtype).max):
        fed[index] = np.full_like(fed[index], count - 1)
        call = functools.partial(model, feed(trees.pack(structure, fed)), training=False)
        if not isinstance(attempt("run", call), Failure):
            return replace(given, kind="tokens", vocabulary=count)
    return given


def _takers(
    model: Any, structure: Any, inputs: list[Input], sizes: dict[str, int], rng: np.random.Generator
) -> list[list[Taker]]:
    """Calls the model once, and lists for each input the layers and ops that got it unchanged."""
    fed = [as_dtype(rng.choice(i.words or (0, 1), i.shape(sizes)), i.dtype) for i in inputs]
    steps = attempt("run", trace, model, feed(trees.pack(structure, fed)))
    takers: list[list[Taker]] = [[] for _ in inputs]
    for step in [] if isinstance(steps, Failure) else steps:
        for place, tensor in trees.walk(step.arguments) if not step.children else ():
            for array, found in zip(fed, takers, strict=True):
                fits = is_tensor(tensor) and tuple(tensor.shape) == array.shape
                if fits and np.array_equal(to_outputs(tensor)[0].values, array):
                    found.append((step.operation, place))
    return takers


def _words(lookup: Any) -> tuple[str, ...]:
    words = [] if getattr(lookup, "invert", False) else list(map(str, lookup.get_vocabulary()))
    known = tuple(filter(None, words[:: len(words) // _MOST_WORDS + 1]))
    if not known or getattr(lookup, "num_oov_indices", None) == 0:
        return known
    if isinstance(lookup, keras.layers.IntegerLookup):
        return (*known, str(max(map(int, words)) + 1))
    return (*known, "Unheard-of", "déjà")


def _kind_of_words(lookup: Any) -> Kind:
    return "sentences" if getattr(lookup, "_split", None) else "words"


def _by_use(given: Input, takers: list[Taker], declared: bool) -> Input:
    layers = [layer for layer, _ in takers]
    whole_numbers = given.dtype if declared or given.words else "int32"
    for layer in layers:
        if hasattr(layer, "get_vocabulary") and (words := _words(layer)):
            return replace(given, kind=_kind_of_words(layer), words=words, dtype=whole_numbers)
    if given.words:
        return given
    limits = [
        limit
        for layer in layers
        if (limit := getattr(layer, "input_dim", None) or getattr(layer, "num_tokens", None))
    ]
    limits = limits or [100 for layer in layers if isinstance(layer, keras.layers.Hashing)]
    if limits:
        return replace(given, kind="tokens", vocabulary=min(limits), dtype=whole_numbers)
    is_mask = "mask" in given.name.lower() or any("mask" in place for _, place in takers)
    if is_mask or given.dtype == "bool":
        return replace(given, kind="mask")
    for layer in (each for each in layers if isinstance(each, keras.layers.Masking)):
        return replace(given, kind="padded", mean=float(layer.mask_value))
    is_image = len(given.axes) == 4 and not {given.axes[1], given.axes[3]}.isdisjoint((1, 3, 4))
    scales = [layer.scale for layer in layers if isinstance(layer, keras.layers.Rescaling)]
    if given.dtype == "uint8" or (is_image and scales and np.max(np.abs(scales[0])) < 0.1):
        return replace(given, kind="pixels")
    for mean, deviation in filter(None, map(_expected_by, layers)):
        return replace(given, kind="adapted", mean=mean.tolist(), deviation=deviation.tolist())
    if "float" not in given.dtype:
        return given
    return replace(given, kind="fractions" if is_image else "normal")


def _expected_by(layer: Any) -> tuple[Any, Any] | None:
    """The mean and deviation of the data that the layer was set up for."""
    if isinstance(layer, keras.layers.Normalization) and not layer.invert:
        mean, variance = (each.values for each in to_outputs([layer.mean, layer.variance]))
        usable = np.isfinite(mean).all() and (variance >= 0).all()
        return (mean, np.sqrt(variance)) if usable else None
    if isinstance(layer, keras.layers.Discretization) and len(layer.bin_boundaries or ()):
        edges = np.array(layer.bin_boundaries, float)
        return np.mean(edges), np.float64(1.5 * np.std(edges) or abs(edges[0]) or 1)
    return None
