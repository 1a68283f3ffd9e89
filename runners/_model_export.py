"""What the `model.export` formats share."""

from dataclasses import replace
from typing import Any, TypeVar

from conformance import Scene, Subject, trees

from ._source import Source

Known = TypeVar("Known", bound=Scene)


def _needs_signature(scene: Scene) -> bool:
    """Left to itself, `model.export` takes every first axis for a batch of any size."""
    batches = all(tensor.symbolic_shape[:1] == (None,) for tensor in scene.tensors)
    return not (batches and scene.functional)


def at_traced_sizes(scene: Known) -> Known:
    """For formats that are told a static signature."""
    inputs = trees.map_leaves(lambda t: t.with_axes(list(t.shape(scene.traced))), scene.inputs)
    return replace(scene, inputs=inputs)


def export_model(subject: Subject, file: str, format: str, **options: Any) -> None:
    import keras

    if _needs_signature(subject):
        specs = [
            keras.InputSpec(shape=tensor.symbolic_shape, dtype=tensor.dtype, name=name)
            for tensor, name in zip(subject.tensors, subject.names, strict=True)
        ]
        options["input_signature"] = [trees.pack(subject.inputs, specs)]
    subject.model.export(str(subject.folder / file), format=format, verbose=False, **options)


def export_source(scene: Scene, file: str, format: str, **options: Any) -> list[str]:
    lines = []
    if _needs_signature(scene):
        specs = [
            Source(f'keras.InputSpec(shape={t.symbolic_shape}, dtype="{t.dtype}", name={name!r})')
            for t, name in zip(scene.tensors, scene.names, strict=True)
        ]
        lines.append(f"signature = [{trees.pack(scene.inputs, specs)!r}]")
        options["input_signature"] = Source("signature")
    extra = "".join(f", {name}={value!r}" for name, value in options.items())
    return [*lines, f'model.export("{file}", format="{format}", verbose=False{extra})']
