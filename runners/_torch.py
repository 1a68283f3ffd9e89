"""What torch's own exporters share."""

from typing import Any

from conformance import Dim, Scene, Tensor, trees

from ._source import Source, each_array, per_input


def tensors(inputs: Any) -> Any:
    import keras

    return trees.map_leaves(keras.ops.convert_to_tensor, inputs)


def _bounds(dim: Dim) -> dict[str, int]:
    # torch.export traces as if no size were 0 or 1, so lower minimums tell it nothing.
    return ({"min": dim.min} if dim.min > 2 else {}) | ({"max": dim.max} if dim.max else {})


def _per_axis(tensor: Tensor, make: Any) -> dict[int, Any]:
    return {i: make(_bounds(axis)) for i, axis in enumerate(tensor.axes) if isinstance(axis, Dim)}


def dynamic_shapes(scene: Scene) -> Any:
    """Nested to fit Keras's `forward(*args, **kwargs)`. With `AUTO`, torch works out the ties."""
    import torch

    specs = [_per_axis(t, lambda bounds: torch.export.Dim.AUTO(**bounds)) for t in scene.tensors]
    return {"args": (trees.pack(scene.inputs, specs),), "kwargs": {"training": None}}


def arguments_source(scene: Scene) -> list[str]:
    """Defines `args` and `shapes`."""

    def auto(bounds: dict[str, int]) -> Source:
        listed = ", ".join(f"{name}={size}" for name, size in bounds.items())
        return Source("torch.export.Dim.AUTO" + (f"({listed})" if listed else ""))

    return [
        f"args = ({each_array(scene, 'example', 'torch.tensor')},)",
        f"axes = {per_input(scene, lambda tensor: _per_axis(tensor, auto))}",
        'shapes = {"args": (axes,), "kwargs": {"training": None}}',
    ]
