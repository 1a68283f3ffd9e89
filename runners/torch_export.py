"""`torch.export.export`, saved to a .pt2 file and loaded again."""

from typing import Any

from conformance import Cost, Loaded, Path, Scene, Script, Spec, Subject

from . import _torch
from ._source import each_array


def export(subject: Subject) -> None:
    import torch

    program = torch.export.export(
        _torch.module(subject),
        (_torch.tensors(subject.example),),
        dynamic_shapes=_torch.dynamic_shapes(subject),
    )
    torch.export.save(program, subject.folder / "model.pt2")


def load(subject: Subject) -> Loaded:
    import torch

    program = torch.export.load(subject.folder / "model.pt2")
    module, signature = program.module(), program.graph_signature
    values = {node.name: node.meta.get("val") for node in program.graph.nodes}
    return Loaded(
        lambda inputs: module(_torch.tensors(inputs)),
        [_spec(values[name]) for name in signature.user_inputs if name in values],
        [_spec(values.get(name)) for name in signature.user_outputs],
    )


def _spec(value: Any) -> Spec:
    if not hasattr(value, "shape"):
        return Spec((), "none")
    shape = tuple(size if isinstance(size, int) else None for size in value.shape)
    return Spec(shape, str(value.dtype).removeprefix("torch."))


def script(scene: Scene) -> Script:
    return Script(
        [
            *_torch.module_source(scene),
            _torch.dynamic_shapes_source(scene),
            "program = torch.export.export(module, args, dynamic_shapes=shapes)",
            'torch.export.save(program, "model.pt2")',
            'program = torch.export.load("model.pt2")',
        ],
        f"program.module()({each_array(scene, 'x', 'torch.tensor')})",
        ["torch"],
        "[[size if isinstance(size, int) else None for size in node.meta['val'].shape]"
        " for node in program.graph.output_node().args[0]]",
    )


PATH = Path("torch_export", {"torch": Cost.EXPORT}, load, script, export)
