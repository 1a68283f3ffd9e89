"""Builds a case's Keras model."""

import contextlib
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np

from .. import trees
from ..cases import variants
from ..cases.case import Case
from ..cases.grid import Kind, Lazy
from .error_origin import SHRUNK_MODULE
from .routine import Routine


@contextlib.contextmanager
def settings(case: Case) -> Iterator[None]:
    """Sets Keras's global layout and dtype policy for the variant. Build and call inside it."""
    layout = "channels_first" if "global_channels_first" in case.variant else "channels_last"
    before = keras.config.image_data_format(), keras.config.dtype_policy()
    keras.config.set_image_data_format(layout)
    keras.config.set_dtype_policy(variants.on_axis(case.variant, "policy") or "float32")
    try:
        yield
    finally:
        keras.config.set_image_data_format(before[0])
        keras.config.set_dtype_policy(before[1])


def input_names(case: Case) -> list[str]:
    names = []
    for name, tree in case.inputs.items():
        for place, _ in trees.walk(tree):
            # Keras wants an input that stands in a dict to be named after its key.
            key = place.rpartition("[")[2].strip("]")
            names.append(key.strip("'") if "'" in key else f"{name}_{key}".rstrip("_"))
    names = [n if names.count(n) == 1 else f"{n}_{index}" for index, n in enumerate(names)]
    return [case.prefix + name for name in names]


def make_model(case: Case, **changed: Any) -> Any:
    """Builds the model, inside `settings`. A law may pass `changed` to replace some arguments."""
    if case.grid.kind is Kind.ROUTINE:
        return Routine(case, lambda: arguments(case, **changed))
    placeholders = [
        keras.Input(batch_shape=tensor.symbolic_shape, dtype=tensor.dtype, name=name)
        for tensor, name in zip(case.tensors, input_names(case), strict=True)
    ]
    if case.edit.program:
        scope: dict[str, Any] = {"__name__": SHRUNK_MODULE}
        exec(case.edit.program, scope)
        outputs = scope["outputs"](*placeholders)
    else:
        outputs = outputs_of(case, placeholders, changed)
    if not isinstance(outputs, keras.Model):
        return keras.Model(trees.pack(case.structure, placeholders), outputs)
    if not outputs.built:  # A subclassed model is built by calling it.
        ones = [np.ones(tensor.shape(case.sizes[0]), tensor.dtype) for tensor in case.tensors]
        outputs(trees.pack(case.structure, ones))
    return outputs


def graph_of(model: Any) -> Any | None:
    """The functional graph. A subclassed model has none, nor has a Sequential with no input."""
    return model if isinstance(model, keras.Function) else getattr(model, "_functional", None)


def is_functional(model: Any) -> bool:
    return graph_of(model) is not None


def symbolic_outputs(case: Case, model: Any) -> Any:
    if (graph := graph_of(model)) is not None:
        return graph.output
    tensors = [keras.KerasTensor(tensor.symbolic_shape, tensor.dtype) for tensor in case.tensors]
    return model(trees.pack(case.structure, tensors))


def arguments(case: Case, /, **changed: Any) -> dict[str, Any]:
    args = {n: v.build() if isinstance(v, Lazy) else v for n, v in (case.chosen | changed).items()}
    if "channels_first" in case.variant:
        args["data_format"] = "channels_first"
    call = variants.on_axis(case.variant, "call")
    return args | {"called": call} if call else args


def call_function(case: Case, fed: list[Any], changed: dict[str, Any]) -> Any:
    args = arguments(case, **changed)
    mode = inspect.signature(case.grid.function).parameters.get("training")
    if mode and mode.default is mode.empty:
        args.setdefault("training", case.training)
    return case.grid.function(**case.by_name(trees.pack(case.structure, fed)), **args)


def outputs_of(case: Case, placeholders: list[Any], changed: dict[str, Any]) -> Any:
    policy = {"dtype": "float32"} if "two_policies" in case.variant else {}
    fed = [
        keras.layers.Masking(**policy)(placeholder) if case.masks(tensor) else placeholder
        for tensor, placeholder in zip(case.tensors, placeholders, strict=True)
    ]
    outputs = call_function(case, fed, changed)
    if "mask_consumed" in case.variant:
        first, *rest = trees.flatten(outputs)
        if len(first.shape) == 3:
            outputs = trees.pack(outputs, [keras.layers.GlobalAveragePooling1D()(first), *rest])
    return outputs


def assign(model: Any, weights: Sequence[np.ndarray | None]) -> None:
    for variable, values in zip(model.weights, weights, strict=True):
        if values is not None:
            variable.assign(values)
    for layer in caching_layers(model):
        layer.finalize_state()


def caching_layers(model: Any) -> list[Any]:
    """Layers such as `Normalization`, which compute from copies of their weights."""
    return [each for each in all_layers(model) if each.weights and hasattr(each, "finalize_state")]


def trains_by_default(model: Any) -> bool:
    found = (inspect.signature(each.call).parameters.get("training") for each in all_layers(model))
    return any(parameter is not None and parameter.default is True for parameter in found)


def all_layers(model: Any) -> list[Any]:
    return [] if isinstance(model, Routine) else list(model._flatten_layers(include_self=False))


def custom_classes(model: Any) -> dict[str, type]:
    if isinstance(model, Routine):
        return {}
    classes = map(type, [model, *all_layers(model), *getattr(model, "operations", ())])
    return {cls.__name__: cls for cls in classes if not cls.__module__.startswith("keras.")}


def class_names(model: Any) -> tuple[str, ...]:
    if isinstance(model, Routine):
        return model.about
    return tuple(sorted({type(layer).__name__ for layer in all_layers(model)} - {"InputLayer"}))


def feed(inputs: Any) -> Any:
    """Copies the inputs, so that no path can change what the next call gets."""
    has_strings = any(values.dtype.kind == "U" for values in trees.flatten(inputs))
    if has_strings and keras.config.backend() == "tensorflow":  # Keras refuses NumPy strings.
        return trees.map_leaves(keras.ops.convert_to_tensor, inputs)
    return trees.map_leaves(np.copy, inputs)
