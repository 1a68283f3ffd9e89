"""Runs a TorchScript module from its file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from conformance import Loaded, Scene, Script, Subject

from . import _torch
from ._source import inline, source_of

FILE = "model.pt"
# torch 2.16 removed these.
RETIRED = [f"torch.jit.{name}" for name in ("trace", "script", "save", "load")]


def trace(model: Any, module: Any, tensors: Any) -> Any:
    import torch

    weights = [np.array(values) for values in model.get_weights()]
    # A strict trace may not return a list or a dict. The judge checks the trace, so torch need not.
    traced = torch.jit.trace(module, (tensors,), strict=False, check_trace=False)
    # Tracing calls the model, which changes any state that it has. The trace shares that state.
    for variable, values in zip(model.weights, weights, strict=True):
        if "state" in variable.name:
            variable.assign(values)
    return traced


def trace_of(subject: Subject) -> Any:
    tensors = _torch.traceable(subject, subject.example)
    return trace(subject.model, _torch.module_of(subject), tensors)


def trace_source(scene: Scene) -> list[str]:
    return [
        *_torch.module_source(scene),
        f"tensors = {_torch.traceable_source(scene, 'example')}",
        "# Tracing calls the model, so any state that it has is put back afterwards.",
        *inline(trace, "traced"),
    ]


def load(subject: Subject) -> Loaded:
    import torch

    loaded = torch.jit.load(subject.folder / FILE)
    return Loaded(
        lambda inputs: loaded(_torch.traceable(subject, inputs)),
        examine=_torch.weight_audit(_torch.module_of(subject), loaded),
        graph=lambda: str(loaded.inlined_graph),
        freezes=("values", "sizes"),
    )


def script(scene: Scene, export: Sequence[str]) -> Script:
    return Script(
        [*export, f'loaded = torch.jit.load("{FILE}")'],
        f"loaded({_torch.traceable_source(scene, 'x')})",
        ["torch"],
        definitions=source_of(_torch.lost_weights),
        audit="lost_weights(module, loaded)",
    )
