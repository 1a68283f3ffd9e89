"""`torch.jit.trace`, saved to a file and loaded again."""

from typing import Any

from conformance import Cost, Loaded, Path, Scene, Script, Subject

from . import _torch
from ._source import each_array


def _is_mixed(scene: Scene) -> bool:
    """The tracer takes a list only if its elements have one type. Otherwise it wants a tuple."""
    return isinstance(scene.inputs, list) and len(set(map(type, scene.inputs))) > 1


def _tensors(scene: Scene, inputs: Any) -> Any:
    return tuple(_torch.tensors(inputs)) if _is_mixed(scene) else _torch.tensors(inputs)


def export(subject: Subject) -> None:
    import torch

    # Only a trace that is not strict may return a list or a dict. The judge does the checking.
    example = (_tensors(subject, subject.example),)
    traced = torch.jit.trace(_torch.module(subject), example, strict=False, check_trace=False)
    torch.jit.save(traced, subject.folder / "model.pt")


def load(subject: Subject) -> Loaded:
    import torch

    module = torch.jit.load(subject.folder / "model.pt")
    return Loaded(lambda inputs: module(_tensors(subject, inputs)))


def script(scene: Scene) -> Script:
    x = each_array(scene, "x", "torch.tensor")
    return Script(
        [
            *_torch.module_source(scene),
            *(["args = (tuple(args[0]),)"] if _is_mixed(scene) else []),
            'torch.jit.trace(module, args, strict=False, check_trace=False).save("model.pt")',
            'traced = torch.jit.load("model.pt")',
        ],
        f"traced(tuple({x}))" if _is_mixed(scene) else f"traced({x})",
        ["torch"],
    )


PATH = Path("jit_trace", {"torch": Cost.QUICK_EXPORT}, load, script, export)
