"""Runs a torch `ExportedProgram` from its .pt2 file."""

from collections.abc import Sequence
from typing import Any

from conformance import Loaded, Script, Spec, Subject

from . import _torch
from ._source import source_of

FILE = "model.pt2"


def output_values(program: Any) -> list[Any]:
    """The graph also returns the weights that it changes. These are left out."""
    values = {node.name: node.meta.get("val") for node in program.graph.nodes}
    return [values.get(name) for name in program.graph_signature.user_outputs]


def declared_shape(value: Any) -> Any:
    return tuple(size if isinstance(size, int) else None for size in getattr(value, "shape", ()))


def load(subject: Subject, source: Any, convert: Any = _torch.tensors) -> Loaded:
    """`source` is the module whose weights the program should hold."""
    import torch

    program = torch.export.load(subject.folder / FILE)
    loaded = program.module()
    values = {node.name: node.meta.get("val") for node in program.graph.nodes}
    return Loaded(
        lambda inputs: loaded(convert(inputs)),
        [_spec(values[name]) for name in program.graph_signature.user_inputs if name in values],
        list(map(_spec, output_values(program))),
        examine=_torch.weight_audit(source, program),
        graph=lambda: str(program.graph),
    )


def _spec(value: Any) -> Spec:
    dtype = str(value.dtype).removeprefix("torch.") if hasattr(value, "shape") else "none"
    return Spec(declared_shape(value), dtype)


def script(export: Sequence[str], source: str, x: str) -> Script:
    """`source` and `x` are code, for the exported module and for the inputs as tensors."""
    return Script(
        [*export, f'program = torch.export.load("{FILE}")', "loaded = program.module()"],
        f"loaded({x})",
        ["torch"],
        "list(map(declared_shape, output_values(program)))",
        source_of(_torch.lost_weights, output_values, declared_shape),
        f"lost_weights({source}, program)",
    )
