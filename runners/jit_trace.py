"""`torch.jit.trace`, saved to a file and loaded again."""

from typing import Any

from conformance import Cost, Loaded, Path, Scene, Script, Subject, trees

from . import _torch
from ._source import each_array


def export(subject: Subject) -> None:
    import torch

    class Inference(torch.nn.Module):
        """A trace takes tensors only, and Keras ignores `eval()`, so `training` is set here."""

        def __init__(self) -> None:
            super().__init__()
            self.model = subject.model

        def forward(self, inputs: Any) -> Any:
            return tuple(trees.flatten(self.model(inputs, training=False)))

    traced = torch.jit.trace(Inference(), (_torch.tensors(subject.example),), check_trace=False)
    torch.jit.save(traced, subject.folder / "model.pt")


def load(subject: Subject) -> Loaded:
    import torch

    module = torch.jit.load(subject.folder / "model.pt")
    return Loaded(lambda inputs: subject.pack(module(_torch.tensors(inputs))))


def script(scene: Scene) -> Script:
    example = each_array(scene, "example", "torch.tensor")
    return Script(
        [
            "class Inference(torch.nn.Module):",
            "    def __init__(self):",
            "        super().__init__()",
            "        self.model = model",
            "    def forward(self, inputs):",
            "        return tuple(keras.tree.flatten(self.model(inputs, training=False)))",
            f'torch.jit.trace(Inference(), ({example},), check_trace=False).save("model.pt")',
        ],
        f'torch.jit.load("model.pt")({each_array(scene, "x", "torch.tensor")})',
        ["torch"],
    )


PATH = Path("jit_trace", {"torch": Cost.QUICK_EXPORT}, load, script, export)
