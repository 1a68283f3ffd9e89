"""Runs a TorchScript module from its file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from conformance import Loaded, Scene, Script, Subject

from . import _torch
from ._source import each_array, source_of

FILE = "model.pt"
TRACE = "torch.jit.trace(module, args, strict=False, check_trace=False)"


def trace(subject: Subject) -> Any:
    """Only a trace that is not strict may return a list or a dict. The judge does the checking."""
    import torch

    example, before = (
        (_torch.traceable(subject, subject.example),),
        [np.array(w) for w in subject.model.get_weights()],
    )
    traced = torch.jit.trace(_torch.module(subject), example, strict=False, check_trace=False)
    # Tracing is a call, and moves on any state, which the trace shares with the model.
    for variable, values in zip(subject.model.weights, before, strict=True):
        if "state" in variable.name:
            variable.assign(values)
    return traced


def load(subject: Subject) -> Loaded:
    import torch

    module = torch.jit.load(subject.folder / FILE)
    return Loaded(
        lambda inputs: module(_torch.traceable(subject, inputs)),
        examine=_torch.weight_audit(_torch.module(subject), module),
        graph=lambda: str(module.inlined_graph),
    )


def module_source(scene: Scene) -> list[str]:
    as_tuple = ["args = (tuple(args[0]),)"] if _torch.is_mixed(scene) else []
    return [*_torch.module_source(scene), *as_tuple]


def input_source(scene: Scene) -> str:
    x = each_array(scene, "x", _torch.CONVERT)
    return f"tuple({x})" if _torch.is_mixed(scene) else x


def script(scene: Scene, export: Sequence[str]) -> Script:
    return Script(
        [*module_source(scene), *export, f'loaded = torch.jit.load("{FILE}")'],
        f"loaded({input_source(scene)})",
        ["torch"],
        definitions=source_of(_torch.lost_weights),
        audit="lost_weights(module, loaded)",
    )
