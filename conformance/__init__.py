"""Checks that a Keras model gives one answer on every backend and through every export.

Only the names exported here are public.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import trees
    from .cases import values
    from .cases.grid import Lazy, case
    from .cases.tensors import Dim, Tensor
    from .paths import Cost, Loaded, Path, Scene, Script, Subject
    from .records.observation import Extras, Spec
    from .remedy import Remedy
    from .user_model.api import assert_conforms, check, export
    from .user_model.exporting.report import ExportReport
    from .user_model.report import CheckReport
    from .worker.to_numpy import to_outputs

# pytest imports this package in every project, for the plug-in, so each name loads when it is used.
_HOMES = {
    "trees": ("trees",),
    "remedy": ("Remedy",),
    "user_model.report": ("CheckReport",),
    "worker.to_numpy": ("to_outputs",),
    "cases.values": ("values",),
    "cases.grid": ("Lazy", "case"),
    "cases.tensors": ("Dim", "Tensor"),
    "user_model.api": ("assert_conforms", "check", "export"),
    "user_model.exporting.report": ("ExportReport",),
    "records.observation": ("Extras", "Spec"),
    "paths": ("Cost", "Loaded", "Path", "Scene", "Script", "Subject"),
}

__all__ = [
    "CheckReport",
    "Cost",
    "Dim",
    "ExportReport",
    "Extras",
    "Lazy",
    "Loaded",
    "Path",
    "Remedy",
    "Scene",
    "Script",
    "Spec",
    "Subject",
    "Tensor",
    "assert_conforms",
    "case",
    "check",
    "export",
    "to_outputs",
    "trees",
    "values",
]


def __getattr__(name: str) -> Any:
    for home in (home for home, names in _HOMES.items() if name in names):
        module = importlib.import_module(f".{home}", __name__)
        return module if name in ("trees", "values") else getattr(module, name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return list(__all__)
