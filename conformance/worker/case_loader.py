"""Imports case files, and finds a case by its id."""

import dataclasses
import functools
import importlib
import pkgutil
import sys
import traceback
import types
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..cases import ids
from ..cases.case import Case
from ..cases.case_files import PACKAGE_PREFIX, CaseSource, built_in_folders, case_files
from ..cases.grid import Grid, Table
from ..errors import UsageError


def load(sources: Sequence[CaseSource]) -> Mapping[str, Grid]:
    return _load(tuple(sources))


@functools.cache
def _load(sources: tuple[CaseSource, ...]) -> Mapping[str, Grid]:
    grids: dict[str, Grid] = {}
    for grid in (grid for source in sources for grid in _grids_of(source)):
        if (other := grids.setdefault(grid.name, grid)) is not grid:
            raise UsageError(
                f"{grid.origin}: {grid.name} is also defined at {other.origin}. Rename one."
            )
    return grids


def find_case(case_id: str, sources: Sequence[CaseSource]) -> Case:
    return ids.parse(case_id, load(sources))


@functools.cache
def _grids_of(source: CaseSource) -> list[Grid]:
    return list(pkgutil.resolve_name(source.loader)(Path(source.folder)))


def import_case_files(folder: Path) -> list[Grid]:
    is_built_in = folder in built_in_folders()
    package = built_in_folders()[folder] if is_built_in else _package_for(folder)
    grids = []
    for file in case_files(folder):
        parts = file.relative_to(folder).with_suffix("").parts
        module = _import(".".join([package, *parts]), file, folder)
        by_folder = ids.family_name("/".join(parts[:-1]) or folder.name)
        family = getattr(sys.modules[str(module.__package__)], "FAMILY", by_folder)
        for grid in _defined_in(module):
            sampling = dataclasses.replace(grid.sampling, built_in=is_built_in)
            name = f"{family}/{grid.name}"
            grids.append(dataclasses.replace(grid, name=name, file=str(file), sampling=sampling))
    return grids


def _package_for(folder: Path) -> str:
    """A package of its own lets case files share helpers, and shadows nobody's `layers` module."""
    package = types.ModuleType(f"{PACKAGE_PREFIX}{zlib.crc32(bytes(folder)):x}")
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    importlib.invalidate_caches()
    return package.__name__


def _defined_in(module: types.ModuleType) -> Iterator[Grid]:
    for value in vars(module).values():
        if isinstance(value, Table):
            yield from value.grids
        elif isinstance(value, Grid) and value.function.__module__ == module.__name__:
            yield value


def _import(name: str, file: Path, folder: Path) -> types.ModuleType:
    for part in file.relative_to(folder).with_suffix("").parts:
        if "." in part:
            raise UsageError(f"{file}: '{part}' holds a dot, so it cannot be imported. Rename it.")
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
