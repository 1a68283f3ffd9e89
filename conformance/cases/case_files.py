"""Finds case files and imports them. Workers only: case files import Keras."""

import dataclasses
import functools
import importlib
import importlib.metadata
import importlib.util
import sys
import traceback
import types
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import UsageError
from .grid import Grid, Table


def installed_folders() -> list[Path]:
    """The built-in cases, and those of any package with a `conformance.cases` entry point."""
    points = importlib.metadata.entry_points(group="conformance.cases")
    specs = [importlib.util.find_spec(module) for module in sorted({p.module for p in points})]
    return [Path(spec.origin).parent for spec in specs if spec and spec.origin]


def built_in_folder() -> Path:
    return Path(importlib.import_module("conformance.layers").__file__ or "").parent


def case_files(folder: Path) -> list[Path]:
    return [
        file
        for file in sorted(folder.rglob("*.py"))
        if not any(part.startswith(("_", ".")) for part in file.relative_to(folder).parts)
    ]


def load(folders: Sequence[str]) -> dict[str, Grid]:
    grids: dict[str, Grid] = {}
    for folder in folders:
        for grid in _load_folder(Path(folder)):
            if (other := grids.setdefault(grid.name, grid)) is not grid:
                raise UsageError(
                    f"{grid.origin}: {grid.name} is also defined at {other.origin}. Rename one."
                )
    return grids


@functools.cache
def _load_folder(folder: Path) -> list[Grid]:
    from ..user_model.as_case import in_folder

    if (studied := in_folder(folder)) is not None:
        return studied
    # A package of its own lets case files share helpers, and shadows nobody's `layers` module.
    package = types.ModuleType(f"_cases_{zlib.crc32(bytes(folder)):x}")
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    importlib.invalidate_caches()
    grids = []
    for file in case_files(folder):
        parts = file.relative_to(folder).with_suffix("").parts
        module = _import(".".join([package.__name__, *parts]), file, folder)
        family = "/".join(parts[:-1]) or folder.name
        grids += [
            dataclasses.replace(grid, name=f"{family}/{grid.name}", file=str(file))
            for grid in _defined_in(module)
        ]
    return grids


def _defined_in(module: types.ModuleType) -> Iterator[Grid]:
    for value in vars(module).values():
        if isinstance(value, Table):
            yield from value.grids
        elif isinstance(value, Grid) and value.function.__module__ == module.__name__:
            yield value


def _import(name: str, file: Path, folder: Path) -> types.ModuleType:
    if "." in file.stem:
        raise UsageError(f"{file}: a case file's name cannot hold a dot. Rename it.")
    try:
        return importlib.import_module(name)
    except SyntaxError as error:
        place = f"{error.filename or file}:{error.lineno or 1}"
        raise UsageError(f"{place}: SyntaxError: {error.msg}") from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        inside = [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]
        place = f"{inside[-1].filename}:{inside[-1].lineno}" if inside else str(file)
        raise UsageError(f"{place}: {type(error).__name__}: {error}") from error
