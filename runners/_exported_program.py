"""Runs a torch `ExportedProgram` from its .pt2 file."""

from collections.abc import Sequence
from typing import Any

from conformance import Loaded, Scene, Script, Spec, Subject

from . import _torch
from ._source import each_array, source_of

FILE = "model.pt2"


def load(subject: Subject, source: Any, convert: Any = _torch.tensors) -> Loaded:
    """`source` is the module whose weights it should hold."""
    import torch

    program = torch.export.load(subject.folder / FILE)
    module, signature = program.module(), program.graph_signature
    values = {node.name: node.meta.get("val") for node in program.graph.nodes}
    return Loaded(
        lambda inputs: module(convert(inputs)),
        [_spec(values[name]) for name in signature.user_inputs if name in values],
        [_spec(values.get(name)) for name in signature.user_outputs],
        examine=_torch.weight_audit(source, program),
        graph=lambda: str(program.graph),
    )


def _spec(value: Any) -> Spec:
    if not hasattr(value, "shape"):
        return Spec((), "none")
    shape = tuple(size if isinstance(size, int) else None for size in value.shape)
    return Spec(shape, str(value.dtype).removeprefix("torch."))


def script(scene: Scene, export: Sequence[str], source: str, x: str = "") -> Script:
    return Script(
        [*export, f'program = torch.export.load("{FILE}")'],
        f"program.module()({x or each_array(scene, 'x', _torch.CONVERT)})",
        ["torch"],
        "[[size if isinstance(size, int) else None for size in node.meta['val'].shape]"
        " for node in program.graph.output_node().args[0]]",
        source_of(_torch.lost_weights),
        f"lost_weights({source}, program)",
    )
