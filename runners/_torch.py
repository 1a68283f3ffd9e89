"""What torch's own exporters share."""

import sys
from collections.abc import Callable
from typing import Any

from conformance import Dim, Scene, Subject, Tensor, trees
from conformance.records.observation import Extras

from ._source import Source, each_array, per_input

CONVERT = "torch.tensor"


def tensors(inputs: Any) -> Any:
    import torch

    if (keras := sys.modules["keras"]) is None:  # A bare process.
        return trees.map_leaves(torch.as_tensor, inputs)
    # Without a dtype, Keras would narrow int64.
    return trees.map_leaves(lambda x: keras.ops.convert_to_tensor(x, x.dtype.name), inputs)


def input_names(scene: Scene) -> list[str]:
    """torch takes a dict in the order of insertion."""
    return trees.in_insertion_order(trees.pack(scene.inputs, scene.names))


def is_mixed(scene: Scene) -> bool:
    """The tracer takes a list only if its elements have one type. Otherwise it wants a tuple."""
    return isinstance(scene.inputs, list) and len(set(map(type, scene.inputs))) > 1


def traceable(scene: Scene, inputs: Any) -> Any:
    return tuple(tensors(inputs)) if is_mixed(scene) else tensors(inputs)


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
    """`source` is the module that was exported. A bare process has none."""
    if source is None:
        return None
    found = Extras(lost_weights=lost_weights(source, artifact))
    return lambda inputs: found


def module(subject: Subject) -> Any:
    """The model itself, unless it must be told not to train: Keras ignores `eval()`."""
    import torch

    if subject.model is None:
        return None

    class Inference(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = subject.model

        def forward(self, *args: Any) -> Any:
            return self.model(*args, training=False)

    return (Inference() if subject.trains_by_default else subject.model).eval()


def module_source(scene: Scene) -> list[str]:
    """Defines `module` and `args`."""
    wrapper = [
        "class Inference(torch.nn.Module):",
        "    def __init__(self):",
        "        super().__init__()",
        "        self.model = model",
        "    def forward(self, *args):",
        "        return self.model(*args, training=False)",
    ]
    chosen, example = "Inference()", each_array(scene, "example", CONVERT)
    if not scene.trains_by_default:
        wrapper, chosen = [], "model"
    return [*wrapper, f"module, args = {chosen}.eval(), ({example},)"]


def _bounds(dim: Dim) -> dict[str, int]:
    # torch.export traces as if no size were 0 or 1, so lower minimums tell it nothing.
    return ({"min": dim.min} if dim.min > 2 else {}) | ({"max": dim.max} if dim.max else {})


def _per_axis(tensor: Tensor, make: Any) -> dict[int, Any]:
    return {i: make(_bounds(axis)) for i, axis in enumerate(tensor.axes) if isinstance(axis, Dim)}


def dynamic_shapes(scene: Scene) -> Any:
    """Nested to fit Keras's `forward(*args)`. With `AUTO`, torch works out the ties."""
    import torch

    specs = [_per_axis(t, lambda bounds: torch.export.Dim.AUTO(**bounds)) for t in scene.tensors]
    return ((trees.pack(scene.inputs, specs),),)


def dynamic_shapes_source(scene: Scene) -> str:
    def auto(bounds: dict[str, int]) -> Source:
        listed = ", ".join(f"{name}={size}" for name, size in bounds.items())
        return Source("torch.export.Dim.AUTO" + (f"({listed})" if listed else ""))

    return f"shapes = (({per_input(scene, lambda tensor: _per_axis(tensor, auto))},),)"
