"""A user's model's inputs: their names, shapes and dtypes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from ... import trees
from ...cases.tensors import BATCH
from ...errors import UsageError
from ...worker.build import all_layers, graph_of
from ..example import Example
from ..profile import Input

Arrays = Mapping[str, np.ndarray]
_FIRST_ROWS, _MOST_CHANNELS = 32, 4
_NAMES = {2: ["steps"], 3: ["steps"], 4: ["height", "width"], 5: ["depth", "height", "width"]}


def read_inputs(
    model: Any, given: Example
) -> tuple[Any, list[Input], list[tuple[int, ...] | None], list[str]]:
    """Their structure, each input, any shape that it was built at, and its key in the example."""
    graph, example = graph_of(model), given.inputs
    found: list[tuple[str, Any, str, Any]]
    if graph is not None:
        structure = graph.input
        found = [(t.name, t.shape, t.dtype, None) for t in trees.flatten(structure)]
    else:
        structure, found = _first_call(model, example)
    inputs = [Input(name, _axes(shape), dtype) for name, shape, dtype, _ in found]
    if graph is not None:
        inputs = [
            replace(e, optional=o) for e, o in zip(inputs, optional_inputs(model), strict=True)
        ]
    given.refuse_unusable([each.name for each in inputs])
    seen = [shape for *_, shape in found]
    keys = _match(inputs, [place for place, _ in trees.walk(structure)], example) if example else []
    if arrays := [example[key] for key in keys]:
        inputs = [replace(each, kind="example") for each in inputs]
        if graph is None:
            inputs = [replace(e, dtype=_dtype(a)) for e, a in zip(inputs, arrays, strict=True)]
        for each, array in zip(inputs, arrays, strict=True):
            _check_kind(each, array)
    return trees.map_leaves(lambda leaf: 0, structure), inputs, seen, keys


def optional_inputs(model: Any) -> list[bool]:
    """For each input of a functional model, whether a call may leave it out."""
    tensors = [] if (graph := graph_of(model)) is None else trees.flatten(graph.input)
    return [bool(getattr(t._keras_history.operation, "optional", False)) for t in tensors]


def _first_call(model: Any, example: Arrays) -> tuple[Any, list[tuple[str, Any, str, Any]]]:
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
    shapes = _boxed(built[0]) if built else {k: Shape(v.shape) for k, v in example.items()}
    if not built and len(shapes) == 1:
        (shapes,) = shapes.values()
    found, embeds = [], any(isinstance(e, keras.layers.Embedding) for e in all_layers(model))
    for index, (place, boxed) in enumerate(trees.walk(shapes)):
        key, shape = place.rpartition("[")[2].strip("]"), boxed.sizes
        name = key.strip("'") if "'" in key else f"input_{index}"
        # The last axis holds the features, unless it may hold token ids. Then calls will tell.
        fixed = [] if embeds or len(shape) < 3 else [shape[-1]]
        free = [*[None] * (len(shape) - len(fixed)), *fixed]
        found.append((name, free, "float32", shape))
    return shapes, found


class Shape:
    """Wraps a shape, so that `trees` takes it for one leaf and not for a tuple of them."""

    def __init__(self, sizes: Any) -> None:
        self.sizes = tuple(sizes)


def _boxed(shapes: Any) -> Any:
    if isinstance(shapes, Mapping):
        return {key: _boxed(shape) for key, shape in shapes.items()}
    if all(isinstance(size, int | None) for size in shapes):
        return Shape(shapes)
    return [_boxed(shape) for shape in shapes]


def _axes(shape: Any) -> tuple[int | str, ...]:
    names = ["batch", *_NAMES.get(len(shape), ())]
    if len(shape) == 4 and tuple(shape[1:]).count(None) == 1 and (shape[-1] or 0) > _MOST_CHANNELS:
        names[1:] = ["steps"] * 2  # It is no image. A cache of keys has this shape.
    elif len(shape) > 3 and shape[1] is not None and shape[-1] is None:  # Channels first.
        names.insert(1, "channels")
    names += [f"axis{index}" for index in range(len(names), len(shape))]
    return tuple(name if size is None else size for name, size in zip(names, shape, strict=False))


def _dtype(array: np.ndarray) -> str:
    return {"f": "float32", "i": "int32", "U": "string", "S": "string"}.get(
        array.dtype.kind, array.dtype.name
    )


def _check_kind(given: Input, array: np.ndarray) -> None:
    is_text = array.dtype.kind in "US"
    if given.dtype in ("string", "object"):
        fits = is_text
    else:
        fits = not is_text and (array.dtype.kind != "c" or given.dtype.startswith("complex"))
    if not fits:
        raise UsageError(
            f"--example: '{given.name}' holds {'text' if is_text else array.dtype}, and the model"
            f" takes {given.dtype}. Save the values that the model itself is called with."
        )


def first_rows(inputs: list[Input], arrays: list[np.ndarray]) -> tuple[dict[str, np.ndarray], bool]:
    """One batch of the example, by input, and whether the whole of it can be cut into rows."""
    if not arrays:
        return {}, False
    pairs = list(zip(inputs, arrays, strict=True))
    named = {i.name: array[None] if array.ndim < len(i.axes) else array for i, array in pairs}
    firsts = {(each.axes[:1], named[each.name].shape[:1]) for each in inputs}
    if len(firsts) > 1 or not inputs[0].axes:
        for each, array in zip(inputs, named.values(), strict=True):
            if each.axes[:1] not in ((BATCH,), array.shape[:1]):
                raise _wrong_shape(each, each.name, array)
        return {name: np.array(array) for name, array in named.items()}, False
    (((axis,), (count,)),) = firsts
    rows = np.arange(axis if isinstance(axis, int) else min(count, _FIRST_ROWS)) % count
    return {name: np.array(array[rows]) for name, array in named.items()}, True


def _match(inputs: list[Input], places: list[str], example: Arrays) -> list[str]:
    """The key of each input. Other keys, such as that of the labels, are left alone."""
    names = [each.name for each in inputs]
    keys = [place.rpartition("[")[2].strip("]'") for place in places]
    unnamed = [f"arr_{index}" for index in range(len(inputs))]
    alone = list(example) if len(inputs) == len(example) == 1 and not places[0] else []
    # A lone key that is not the input's name is taken only if the name is one of Keras's making.
    alone = alone if names[0].startswith(("input", "keras_tensor")) else []
    chosen = next((c for c in (names, keys, unnamed, alone) if c and set(c) <= set(example)), None)
    if chosen is None:
        raise UsageError(
            f"--example has the keys {', '.join(example)}, and the model's inputs are"
            f" {', '.join(names)}. Save one array under each input's name."
        )
    for each, key in zip(inputs, chosen, strict=True):
        shape = example[key].shape
        sample = shape[1:] if len(shape) == len(each.axes) else shape
        sizes = zip(each.axes[1:], sample, strict=False)
        if len(sample) != len(each.axes[1:]) or any(
            isinstance(a, int) and a != n for a, n in sizes
        ):
            raise _wrong_shape(each, key, example[key])
    return chosen


def _wrong_shape(given: Input, key: str, array: np.ndarray) -> UsageError:
    wanted = tuple(None if isinstance(axis, str) else axis for axis in given.axes)
    return UsageError(
        f"--example: '{key}' has the shape {array.shape}, and the model takes {wanted}."
        " Save an array of that shape."
    )
