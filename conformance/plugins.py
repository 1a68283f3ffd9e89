"""Finds what this package and others offer through entry points."""

import importlib
import importlib.metadata
import pkgutil
from typing import TypeVar

T = TypeVar("T")


def members(group: str, kind: type[T]) -> list[T]:
    """Every `kind` in the modules that the group names, and in the public modules of packages."""
    points = importlib.metadata.entry_points(group=group)
    modules = [importlib.import_module(name) for name in sorted({p.module for p in points})]
    for package in list(modules):
        found = pkgutil.iter_modules(getattr(package, "__path__", []))
        names = [f"{package.__name__}.{info.name}" for info in found if info.name[0] != "_"]
        modules += map(importlib.import_module, names)
    return [item for module in modules for item in vars(module).values() if isinstance(item, kind)]
