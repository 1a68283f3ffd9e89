"""Checks that a Keras model gives one answer on every backend and through every export.

Only the names exported here are public.
"""

from .cases import values
from .cases.grid import Lazy, case
from .cases.tensors import Dim, Tensor
from .execute.observation import Spec
from .execute.paths import Cost, Loaded, Path, Scene, Script, Subject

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
    "case",
    "values",
]
