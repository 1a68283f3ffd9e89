"""A user's model's inputs: their shapes, and what they hold. Workers only."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from .. import trees
from ..cases.building import all_layers, feed, graph_of
from ..cases.data import as_dtype
from ..errors import UsageError
from ..execute.failures import attempt
from ..execute.observation import Failure
from .study import Input
from .tracing import is_tensor, trace

Example = Mapping[str, np.ndarray]
_NAMES = {2: ["steps"], 3: ["steps"], 4: ["height", "width"], 5: ["depth", "height", "width"]}


def read_inputs(
    model: Any, example: Example
) -> tuple[Any, list[Input], list[tuple[int, ...] | None]]:
    """Their structure; each input, with a name for each axis that may vary; and any shape seen."""
    graph = graph_of(model)
    found: list[tuple[str, Any, str, Any]]
    if graph is not None:
        structure = graph.input
        found = [(t.name, t.shape, t.dtype, None) for t in trees.flatten(structure)]
    else:
        structure, found = _first_call(model, example)
    inputs = [Input(name, _axes(shape), dtype) for name, shape, dtype, _ in found]
    seen = [shape for *_, shape in found]
    if example:
        arrays = _match(inputs, [place for place, _ in trees.walk(structure)], example)
        seen = [array.shape for array in arrays]
        inputs = [replace(each, kind="example") for each in inputs]
        if graph is None:
            inputs = [replace(e, dtype=_dtype(a)) for e, a in zip(inputs, arrays, strict=True)]
    return trees.map_leaves(lambda leaf: 0, structure), inputs, seen


def _first_call(model: Any, example: Example) -> tuple[Any, list[tuple[str, Any, str, Any]]]:
    """A subclassed model knows only the shapes that it was built at."""
    built = list((getattr(model, "_build_shapes_dict", None) or {}).values())
    if len(built) > 1:
        raise UsageError(
            "The model's call() takes several arguments, and exporters pass one. Check a model"
            " that takes them as a list or a dict."
        )
    if not built and not example:
        state = "has no known input signature" if model.built else "was never built"
        raise UsageError(
            f"The model {state}. Call it once before you save or return it, start it with"
            " keras.Input, or give --example FILE.npz."
        )
    shapes = _boxed(built[0]) if built else {k: _Shape(v.shape) for k, v in example.items()}
    if not built and len(shapes) == 1:
        (shapes,) = shapes.values()
    found = []
    for index, (place, boxed) in enumerate(trees.walk(shapes)):
        key, shape = place.rpartition("[")[2].strip("]"), boxed.sizes
        name = key.strip("'") if "'" in key else f"input_{index}"
        # The last axis holds the features, unless it holds the steps of token ids.
        free = [None] * len(shape) if len(shape) < 3 else [*[None] * (len(shape) - 1), shape[-1]]
        found.append((name, free, "float32", shape))
    return shapes, found


class _Shape:
    """A leaf, where a tuple would be a branch."""

    def __init__(self, sizes: Any) -> None:
        self.sizes = tuple(sizes)


def _boxed(shapes: Any) -> Any:
    if isinstance(shapes, Mapping):
        return {key: _boxed(shape) for key, shape in shapes.items()}
    if all(isinstance(size, int | None) for size in shapes):
        return _Shape(shapes)
    return [_boxed(shape) for shape in shapes]


def _axes(shape: Any) -> tuple[int | str, ...]:
    names = ["batch", *_NAMES.get(len(shape), ())]
    if len(shape) > 3 and shape[1] is not None and shape[-1] is None:  # Channels first.
        names.insert(1, "channels")
    names += [f"axis{index}" for index in range(len(names), len(shape))]
    return tuple(name if size is None else size for name, size in zip(names, shape, strict=False))


def _dtype(array: np.ndarray) -> str:
    return {"f": "float32", "i": "int32", "U": "string", "S": "string"}.get(
        array.dtype.kind, array.dtype.name
    )


def by_input(model: Any, example: Example) -> dict[str, np.ndarray]:
    structure, inputs, _ = read_inputs(model, example)
    arrays = _match(inputs, [place for place, _ in trees.walk(structure)], example)
    return {each.name: array for each, array in zip(inputs, arrays, strict=True)}


def _match(inputs: list[Input], places: list[str], example: Example) -> list[np.ndarray]:
    names = [each.name for each in inputs]
    keys = [place.rpartition("[")[2].strip("]'") for place in places]
    unnamed = [f"arr_{index}" for index in range(len(inputs))]
    alone = list(example) if len(inputs) == len(example) == 1 and not places[0] else []
    # A lone key that is not the input's name is taken only if the name is one of Keras's making.
    alone = alone if names[0].startswith(("input", "keras_tensor")) else []
    chosen = next((c for c in (names, keys, unnamed, alone) if set(c) == set(example)), None)
    if chosen is None:
        raise UsageError(
            f"--example has the keys {', '.join(example)}, and the model's inputs are"
            f" {', '.join(names)}. Save one array under each input's name."
        )
    for each, key in zip(inputs, chosen, strict=True):
        array, wanted = example[key], tuple(None if isinstance(a, str) else a for a in each.axes)
        sizes = zip(wanted, array.shape, strict=False)
        if len(wanted) != array.ndim or any(size not in (None, real) for size, real in sizes):
            raise UsageError(
                f"--example: '{key}' has the shape {array.shape}, and the model takes {wanted}."
                " Save an array of that shape, with its batch axis."
            )
        if array.dtype.kind in "US" and each.dtype != "string" and each.axes[-1:] != ("steps",):
            raise UsageError(f"--example: '{key}' holds text, and the model takes {each.dtype}.")
    return [example[key] for key in chosen]


def plain_guess(model: Any, given: Input) -> Input:
    """Values that any model runs on, for as long as only sizes are in question."""
    if given.kind == "example":
        return given
    if given.dtype != "string":
        return replace(given, kind="bits")
    lookups = [layer for layer in all_layers(model) if hasattr(layer, "get_vocabulary")]
    words = [str(word) for layer in lookups[:1] for word in layer.get_vocabulary()[:50] if word]
    if not words:
        raise UsageError(f"The text of '{given.name}' cannot be inferred. Give --example FILE.npz.")
    return replace(given, kind="words", words=tuple(words))


def infer_values(
    model: Any, structure: Any, inputs: list[Input], sizes: dict[str, int]
) -> list[Input]:
    """From the layers that each input reaches unchanged, and from its name and shape."""
    rng = np.random.default_rng(0)
    shapes = [each.shape(sizes) for each in inputs]
    fed = [
        as_dtype(
            rng.choice(each.words, shape) if each.words else rng.integers(0, 2, shape), each.dtype
        )
        for each, shape in zip(inputs, shapes, strict=True)
    ]
    steps = attempt("run", trace, model, feed(trees.pack(structure, fed)))
    takers: list[list[tuple[Any, str]]] = [[] for _ in inputs]
    for step in [] if isinstance(steps, Failure) else steps:
        for place, tensor in trees.walk(step.arguments) if not step.children else ():
            for index, array in enumerate(fed):
                fits = is_tensor(tensor) and tuple(tensor.shape) == array.shape
                if fits and np.array_equal(keras.ops.convert_to_numpy(tensor), array):
                    takers[index].append((step.operation, place))
    declared = graph_of(model) is not None
    return [_by_use(each, found, declared) for each, found in zip(inputs, takers, strict=True)]


def _by_use(given: Input, takers: list[tuple[Any, str]], declared: bool) -> Input:
    if given.kind == "words":
        return given
    limits = [
        limit
        for layer, _ in takers
        if (limit := getattr(layer, "input_dim", None) or getattr(layer, "num_tokens", None))
    ]
    if limits:
        dtype = given.dtype if declared else "int32"
        return replace(given, kind="tokens", vocabulary=min(limits), dtype=dtype)
    is_mask = "mask" in given.name.lower() or any("mask" in place for _, place in takers)
    if is_mask or given.dtype == "bool":
        return replace(given, kind="mask")
    is_image = len(given.axes) == 4 and not {given.axes[1], given.axes[3]}.isdisjoint((1, 3, 4))
    scales = [layer.scale for layer, _ in takers if isinstance(layer, keras.layers.Rescaling)]
    if given.dtype == "uint8" or (is_image and scales and np.max(np.abs(scales[0])) < 0.1):
        return replace(given, kind="pixels")
    if "float" not in given.dtype:
        return given
    return replace(given, kind="fractions" if is_image else "normal")
