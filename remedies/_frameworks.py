"""The frameworks, each imported when it is first used, since the controller imports remedies."""

import importlib
from typing import Any


class _Lazy:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        return getattr(importlib.import_module(self._name), attribute)


keras: Any = _Lazy("keras")
ops: Any = _Lazy("keras.ops")
onnx: Any = _Lazy("onnx")
tf: Any = _Lazy("tensorflow")
torch: Any = _Lazy("torch")
functional: Any = _Lazy("torch.nn.functional")


def is_one_of(layer: Any, *names: str) -> bool:
    """A subclass may compute something else, so it does not count."""
    return type(layer).__name__ in names and type(layer).__module__.startswith("keras.")
