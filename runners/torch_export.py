"""`torch.export.export`, saved to a .pt2 file and loaded again."""

from conformance import Cost, Loaded, Path, Scene, Script, Subject

from . import _exported_program, _torch


def export(subject: Subject) -> None:
    import torch

    program = torch.export.export(
        _torch.module(subject),
        (_torch.tensors(subject.example),),
        dynamic_shapes=_torch.dynamic_shapes(subject),
    )
    torch.export.save(program, subject.folder / _exported_program.FILE)


def load(subject: Subject) -> Loaded:
    return _exported_program.load(subject, _torch.module(subject))


def script(scene: Scene) -> Script:
    lines = [
        *_torch.module_source(scene),
        _torch.dynamic_shapes_source(scene),
        "program = torch.export.export(module, args, dynamic_shapes=shapes)",
        f'torch.export.save(program, "{_exported_program.FILE}")',
    ]
    return _exported_program.script(scene, lines, "module")


PATH = Path(
    "torch_export",
    {"torch": Cost.EXPORT},
    load,
    script,
    export,
    standalone=True,
    file=_exported_program.FILE,
)
