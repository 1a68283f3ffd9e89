"""`torch.export.export`, saved to a .pt2 file and loaded again."""

from typing import Any

from conformance import Cost, Loaded, Path, Scene, Script, Subject

from . import _exported_program, _torch
from ._source import inline


def save_program(module: Any, tensors: Any, shapes: Any, file: Any) -> None:
    import torch

    program = torch.export.export(module, (tensors,), dynamic_shapes=shapes)
    torch.export.save(program, file)


def export(subject: Subject) -> None:
    save_program(
        _torch.module_of(subject),
        _torch.tensors(subject.example),
        _torch.dynamic_shapes(subject),
        subject.folder / _exported_program.FILE,
    )


def load(subject: Subject) -> Loaded:
    return _exported_program.load(subject, _torch.module_of(subject))


def script(scene: Scene) -> Script:
    lines = [
        *_torch.module_source(scene),
        f"tensors = {_torch.tensors_source(scene, 'example')}",
        _torch.dynamic_shapes_source(scene),
        *inline(save_program, file=_exported_program.FILE),
    ]
    return _exported_program.script(lines, "module", _torch.tensors_source(scene, "x"))


PATH = Path(
    "torch_export",
    {"torch": Cost.MINOR_EXPORT},
    load,
    script,
    export,
    standalone=True,
    ops_on=["torch"],
    packs_on=["torch"],
    file=_exported_program.FILE,
)
