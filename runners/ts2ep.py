"""A TorchScript trace, converted to an `ExportedProgram`."""

import functools

from conformance import Cost, Loaded, Path, Scene, Script, Subject

from . import _exported_program, _torch, _torchscript


def export(subject: Subject) -> None:
    import torch
    from torch._export.converter import TS2EPConverter

    example = (_torch.traceable(subject, subject.example),)
    program = TS2EPConverter(_torchscript.trace(subject), example).convert()
    torch.export.save(program, subject.folder / _exported_program.FILE)


def load(subject: Subject) -> Loaded:
    convert = functools.partial(_torch.traceable, subject)
    return _exported_program.load(subject, _torch.module(subject), convert)


def script(scene: Scene) -> Script:
    lines = [
        "from torch._export.converter import TS2EPConverter",
        *_torchscript.module_source(scene),
        f"traced = {_torchscript.TRACE}",
        f'torch.export.save(TS2EPConverter(traced, args).convert(), "{_exported_program.FILE}")',
    ]
    return _exported_program.script(scene, lines, "module", _torchscript.input_source(scene))


COSTS = {"torch": Cost.SLOW_SIDE_EXPORT}
PATH = Path("ts2ep", COSTS, load, script, export, standalone=True, file=_exported_program.FILE)
