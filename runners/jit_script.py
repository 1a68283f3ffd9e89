"""`torch.jit.script`, saved to a file and loaded again."""

from typing import Any

from conformance import Cost, Path, Scene, Script, Subject

from . import _torch, _torchscript
from ._source import inline
from ._torchscript import FILE, load


def save_scripted(module: Any, file: Any) -> None:
    import torch

    torch.jit.script(module).save(file)


def export(subject: Subject) -> None:
    save_scripted(_torch.module_of(subject), subject.folder / FILE)


def script(scene: Scene) -> Script:
    lines = [*_torch.module_source(scene), *inline(save_scripted, file=FILE)]
    return _torchscript.script(scene, lines)


COSTS = {"torch": Cost.SLOW_SIDE_EXPORT}
PATH = Path(
    "jit_script",
    COSTS,
    load,
    script,
    export,
    standalone=True,
    file=FILE,
    retired=_torchscript.RETIRED,
)
