"""Checks that a Keras model gives one answer on every backend and through every export.

Only the names exported here are public.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .cases import values
    from .cases.grid import Lazy, case
    from .cases.tensors import Dim, Tensor
    from .paths import Cost, Loaded, Path, Scene, Script, Subject
    from .records.observation import Spec
    from .user_model.api import assert_conforms, check

# pytest imports this package in every project, for the plug-in, so each name loads when it is used.
_HOMES = {
    "cases.values": ("values",),
    "cases.grid": ("Lazy", "case"),
    "cases.tensors": ("Dim", "Tensor"),
    "user_model.api": ("assert_conforms", "check"),
    "records.observation": ("Spec",),
    "paths": ("Cost", "Loaded", "Path", "Scene", "Script", "Subject"),
}

__all__ = [
    "Cost",
    "Dim",
    "Lazy",
    "Loaded",
    "Path",
    "Scene",
    "Script",
    "Spec",
    "Subject",
    "Tensor",
    "assert_conforms",
    "case",
    "check",
    "values",
]


def __getattr__(name: str) -> Any:
    for home in (home for home, names in _HOMES.items() if name in names):
        module = importlib.import_module(f".{home}", __name__)
        return module if name == "values" else getattr(module, name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return list(__all__)
