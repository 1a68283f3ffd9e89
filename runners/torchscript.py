"""TorchScript: a trace, a scripted module, and a trace converted to an `ExportedProgram`."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from conformance import Cost, Loaded, Path, Scene, Script, Subject
from conformance.cases.ranks import Rank

from . import _exported_program, _torch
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


def _script(scene: Scene, export: Sequence[str]) -> Script:
    return Script(
        [*export, f'loaded = torch.jit.load("{FILE}")'],
        f"loaded({_torch.traceable_source(scene, 'x')})",
        ["torch"],
        definitions=source_of(_torch.lost_weights),
        audit="lost_weights(module, loaded)",
    )


def export_traced(subject: Subject) -> None:
    trace_of(subject).save(subject.folder / FILE)


def traced_script(scene: Scene) -> Script:
    return _script(scene, [*trace_source(scene), f'traced.save("{FILE}")'])


def save_scripted(module: Any, file: Any) -> None:
    import torch

    torch.jit.script(module).save(file)


def export_scripted(subject: Subject) -> None:
    save_scripted(_torch.module_of(subject), subject.folder / FILE)


def scripted_script(scene: Scene) -> Script:
    return _script(scene, [*_torch.module_source(scene), *inline(save_scripted, file=FILE)])


def save_converted(traced: Any, tensors: Any, file: Any) -> None:
    import torch
    from torch._export.converter import TS2EPConverter

    torch.export.save(TS2EPConverter(traced, (tensors,)).convert(), file)


def export_converted(subject: Subject) -> None:
    tensors = _torch.traceable(subject, subject.example)
    save_converted(trace_of(subject), tensors, subject.folder / _exported_program.FILE)


def load_converted(subject: Subject) -> Loaded:
    convert = functools.partial(_torch.traceable, subject)
    loaded = _exported_program.load(subject, _torch.module_of(subject), convert)
    return replace(loaded, freezes=("values", "sizes"))


def converted_script(scene: Scene) -> Script:
    lines = [
        *trace_source(scene),
        *inline(save_converted, file=_exported_program.FILE),
    ]
    return _exported_program.script(lines, "module", _torch.traceable_source(scene, "x"))


_path = functools.partial(Path, standalone=True, file=FILE, retired=RETIRED)
TRACED = _path(
    "jit_trace", {"torch": Cost.MINOR_EXPORT}, load, traced_script, export_traced, ops_on=["torch"]
)
# It fails for every model, so more cases would show nothing more.
SCRIPTED = _path(
    "jit_script", {"torch": Cost.SLOW_SIDE_EXPORT}, load, scripted_script, export_scripted
)
CONVERTED = _path(
    "ts2ep",
    {"torch": Cost.SLOW_SIDE_EXPORT.reaching(Rank.FIRST)},
    load_converted,
    converted_script,
    export_converted,
    file=_exported_program.FILE,
    ops_on=["torch"],
)
