"""`torch.jit.script`, saved to a file and loaded again."""

from conformance import Cost, Path, Scene, Script, Subject

from . import _torch, _torchscript
from ._torchscript import FILE, load


def export(subject: Subject) -> None:
    import torch

    torch.jit.script(_torch.module(subject)).save(subject.folder / FILE)


def script(scene: Scene) -> Script:
    return _torchscript.script(scene, [f'torch.jit.script(module).save("{FILE}")'])


COSTS = {"torch": Cost.SLOW_SIDE_EXPORT}
PATH = Path("jit_script", COSTS, load, script, export, standalone=True, file=FILE)
