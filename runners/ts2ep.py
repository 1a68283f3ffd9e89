"""A TorchScript trace, converted to an `ExportedProgram`."""

import functools
from dataclasses import replace
from typing import Any

from conformance import Cost, Loaded, Path, Scene, Script, Subject

from . import _exported_program, _torch, _torchscript
from ._source import inline


def save_converted(traced: Any, tensors: Any, file: Any) -> None:
    import torch
    from torch._export.converter import TS2EPConverter

    torch.export.save(TS2EPConverter(traced, (tensors,)).convert(), file)


def export(subject: Subject) -> None:
    tensors = _torch.traceable(subject, subject.example)
    save_converted(_torchscript.trace_of(subject), tensors, subject.folder / _exported_program.FILE)


def load(subject: Subject) -> Loaded:
    convert = functools.partial(_torch.traceable, subject)
    loaded = _exported_program.load(subject, _torch.module_of(subject), convert)
    return replace(loaded, freezes=("values", "sizes"))


def script(scene: Scene) -> Script:
    lines = [
        *_torchscript.trace_source(scene),
        *inline(save_converted, file=_exported_program.FILE),
    ]
    return _exported_program.script(lines, "module", _torch.traceable_source(scene, "x"))


COSTS = {"torch": Cost.SLOW_SIDE_EXPORT}
PATH = Path(
    "ts2ep",
    COSTS,
    load,
    script,
    export,
    standalone=True,
    file=_exported_program.FILE,
    retired=_torchscript.RETIRED,
)
