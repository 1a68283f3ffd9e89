"""What the `model.export` formats share."""

import functools
from dataclasses import replace
from typing import Any, TypeVar

from conformance import Scene, Subject, trees
from conformance.paths import LIFE

from ._source import Source, Step, expression, inline

Known = TypeVar("Known", bound=Scene)


def needs_signature(scene: Scene) -> bool:
    """Left to itself, `model.export` takes every first axis for a batch of any size."""
    batches = all(tensor.symbolic_shape[:1] == (None,) for tensor in scene.tensors)
    # A subclassed model remembers its first call's other sizes, and a life must not make it forget.
    is_one_row = [(len(t.dims), t.dtype) for t in scene.tensors] == [(1, "float32")]
    return not (batches and (scene.functional or (is_one_row and LIFE in scene.options)))


def at_traced_sizes(scene: Known) -> Known:
    """The same scene with every axis fixed, for formats that are given a static signature."""
    inputs = trees.map_leaves(lambda t: t.with_axes(list(t.shape(scene.traced))), scene.inputs)
    return replace(scene, inputs=inputs)


def input_spec(shape: Any, dtype: str, name: str) -> Any:
    import keras

    return keras.InputSpec(shape=shape, dtype=dtype, name=name)


def call_export(model: Any, file: str, format: str, options: dict[str, Any]) -> None:
    model.export(file, format=format, verbose=False, **options)


def _signature(scene: Scene, make_spec: Step) -> list[Any]:
    specs = [
        make_spec(shape=tensor.symbolic_shape, dtype=tensor.dtype, name=name)
        for tensor, name in zip(scene.tensors, scene.names, strict=True)
    ]
    return [trees.pack(scene.inputs, specs)]


def _is_plain(scene: Scene) -> bool:
    """`check` also tries what a call without our arguments would give."""
    return scene.options.get("call") == "plain"


def _bare(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name == "opset_version"}


def export_model(subject: Subject, file: str, format: str, **options: Any) -> None:
    if _is_plain(subject):
        options = _bare(options)
    elif needs_signature(subject):
        options["input_signature"] = _signature(subject, input_spec)
    call_export(subject.model, str(subject.folder / file), format, options)


def export_source(scene: Scene, file: str, format: str, **options: Any) -> list[str]:
    lines = []
    if _is_plain(scene):
        options = _bare(options)
    elif needs_signature(scene):
        lines.append(f"signature = {_signature(scene, functools.partial(expression, input_spec))}")
        options["input_signature"] = Source("signature")
    return [*lines, *inline(call_export, file=file, format=format, options=options)]
