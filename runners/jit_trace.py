"""`torch.jit.trace`, saved to a file and loaded again."""

from conformance import Cost, Loaded, Path, Scene, Script, Subject

from . import _torch
from ._source import each_array


def export(subject: Subject) -> None:
    import torch

    # Only a trace that is not strict may return a list or a dict. The judge does the checking.
    example = (_torch.tensors(subject.example),)
    traced = torch.jit.trace(_torch.module(subject), example, strict=False, check_trace=False)
    torch.jit.save(traced, subject.folder / "model.pt")


def load(subject: Subject) -> Loaded:
    import torch

    module = torch.jit.load(subject.folder / "model.pt")
    return Loaded(lambda inputs: module(_torch.tensors(inputs)))


def script(scene: Scene) -> Script:
    return Script(
        [
            *_torch.module_source(scene),
            'torch.jit.trace(module, args, strict=False, check_trace=False).save("model.pt")',
            'traced = torch.jit.load("model.pt")',
        ],
        f"traced({each_array(scene, 'x', 'torch.tensor')})",
        ["torch"],
    )


PATH = Path("jit_trace", {"torch": Cost.QUICK_EXPORT}, load, script, export)
