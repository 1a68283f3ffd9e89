"""What torch's own exporters share."""

import sys
from collections.abc import Callable
from typing import Any

from conformance import Dim, Extras, Scene, Subject, Tensor, trees

from ._source import Source, Step, expression, inline


def to_tensor(values: Any) -> Any:
    import keras

    # Without a dtype, Keras would narrow int64.
    return keras.ops.convert_to_tensor(values, values.dtype.name)


def tensors(inputs: Any) -> Any:
    import torch

    without_keras = sys.modules["keras"] is None  # The option `keras=absent`.
    return trees.map_leaves(torch.as_tensor if without_keras else to_tensor, inputs)


def tensors_source(scene: Scene, name: str) -> Source:
    if isinstance(scene.inputs, Tensor):
        return expression(to_tensor, values=Source(name))
    return Source(f"keras.tree.map_structure(lambda values: {expression(to_tensor)}, {name})")


def input_names(scene: Scene) -> list[str]:
    """torch takes the items of a dict in the order of insertion, while Keras sorts them."""
    return trees.in_insertion_order(trees.pack(scene.inputs, scene.names))


def _is_mixed(scene: Scene) -> bool:
    """The tracer takes a list only if its elements have one type. Otherwise it wants a tuple."""
    return isinstance(scene.inputs, list) and len(set(map(type, scene.inputs))) > 1


def traceable(scene: Scene, inputs: Any) -> Any:
    return tuple(tensors(inputs)) if _is_mixed(scene) else tensors(inputs)


def traceable_source(scene: Scene, name: str) -> Source:
    converted = tensors_source(scene, name)
    return Source(f"tuple({converted})") if _is_mixed(scene) else converted


def lost_weights(module: Any, artifact: Any) -> list[str]:
    kept, lost = artifact.state_dict, []
    kept = kept() if callable(kept) else kept
    for name, weight in module.named_parameters():
        if name not in kept:
            lost.append(f"the artifact has no weight called {name}")
        elif weight.is_floating_point() and not kept[name].cpu().equal(weight.cpu()):
            lost.append(f"the artifact holds other values for {name}")
    return lost


def weight_audit(source: Any, artifact: Any) -> Callable[[Any], Extras] | None:
    """`source` is the module that was exported. It is `None` when only the file is at hand."""
    if source is None:
        return None
    found = Extras(lost_weights=lost_weights(source, artifact))
    return lambda inputs: found


def module(model: Any, trains_by_default: bool) -> Any:
    """Keras ignores `eval()`, so a model that trains by default must be told not to."""
    import torch

    if trains_by_default:

        class Inference(torch.nn.Module):
            def __init__(self) -> None:
                super().__init__()
                self.model = model

            def forward(self, *args: Any) -> Any:
                return self.model(*args, training=False)

        return Inference().eval()
    return model.eval()


def module_of(subject: Subject) -> Any:
    return None if subject.model is None else module(subject.model, subject.trains_by_default)


def module_source(scene: Scene) -> list[str]:
    return inline(module, "module", trains_by_default=scene.trains_by_default)


def export_onnx(module: Any, tensors: Any, file: Any, options: dict[str, Any]) -> None:
    import torch

    # torch takes a dict at the end for keyword arguments, so an empty one follows the inputs.
    torch.onnx.export(module, (tensors, {}), file, **options)


def export_onnx_source(scene: Scene, file: str, options: dict[str, Any]) -> list[str]:
    return [
        *module_source(scene),
        f"tensors = {tensors_source(scene, 'example')}",
        *inline(export_onnx, file=file, options=options),
    ]


def _bounds(dim: Dim) -> dict[str, int]:
    # torch.export traces as if no size were 0 or 1, so lower minimums tell it nothing.
    return ({"min": dim.min} if dim.min > 2 else {}) | ({"max": dim.max} if dim.max else {})


def auto_dim(bounds: dict[str, int]) -> Any:
    """With `AUTO`, torch works out by itself which dimensions must be equal."""
    import torch

    return torch.export.Dim.AUTO(**bounds)


def dynamic_shapes(scene: Scene, make_dim: Step = auto_dim) -> Any:
    """The result is nested twice, to fit Keras's `forward(*args)`."""

    def dims(tensor: Tensor) -> dict[int, Any]:
        axes = enumerate(tensor.axes)
        return {i: make_dim(_bounds(axis)) for i, axis in axes if isinstance(axis, Dim)}

    return ((trees.map_leaves(dims, scene.inputs),),)


def dynamic_shapes_source(scene: Scene) -> str:
    return f"shapes = {dynamic_shapes(scene, lambda bounds: expression(auto_dim, bounds=bounds))}"
