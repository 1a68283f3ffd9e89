"""`torch.export.export`, saved to a .pt2 file and loaded again."""

from conformance import Cost, Loaded, Path, Scene, Script, Subject

from . import _programs, _torch


def export(subject: Subject) -> None:
    import torch

    program = torch.export.export(
        _torch.module(subject),
        (_torch.tensors(subject.example),),
        dynamic_shapes=_torch.dynamic_shapes(subject),
    )
    torch.export.save(program, subject.folder / _programs.FILE)


def load(subject: Subject) -> Loaded:
    return _programs.load(subject, _torch.module(subject))


def script(scene: Scene) -> Script:
    lines = [
        *_torch.module_source(scene),
        _torch.dynamic_shapes_source(scene),
        "program = torch.export.export(module, args, dynamic_shapes=shapes)",
        f'torch.export.save(program, "{_programs.FILE}")',
    ]
    return _programs.script(scene, lines, "module")


PATH = Path(
    "torch_export",
    {"torch": Cost.EXPORT},
    load,
    script,
    export,
    standalone=True,
    file=_programs.FILE,
)
