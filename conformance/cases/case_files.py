"""Where cases come from. Nothing here imports a case file, since those import Keras."""

import functools
import importlib
import importlib.metadata
import importlib.util
from dataclasses import dataclass
from pathlib import Path

PACKAGE_PREFIX = "_cases_"  # A worker imports each case folder as a package with such a name.
BUILT_IN_PACKAGES = ("conformance.layers", "conformance.ops", "conformance.training")
CASE_PACKAGES = (PACKAGE_PREFIX, *BUILT_IN_PACKAGES)  # How the modules of case files begin.
# The modules of Keras whose classes and functions are tested by routines.
ROUTINE_MODULES = (
    *("losses", "metrics", "optimizers", "optimizers.schedules", "random"),
    *("initializers", "regularizers", "constraints"),
)


@dataclass(frozen=True)
class CaseSource:
    """A folder, and the function that a worker calls to get the grids in it."""

    folder: str
    loader: str = "conformance.worker.case_loader:import_case_files"

    @property
    def has_case_files(self) -> bool:
        """Otherwise its grids are made for the occasion, as of a user's model."""
        return self.loader == CaseSource.loader


def installed_sources() -> tuple[CaseSource, ...]:
    return tuple(CaseSource(str(folder)) for folder in installed_folders())


def installed_folders() -> list[Path]:
    """The built-in cases, and those of any package with a `conformance.cases` entry point."""
    points = importlib.metadata.entry_points(group="conformance.cases")
    specs = [importlib.util.find_spec(module) for module in sorted({p.module for p in points})]
    return [Path(spec.origin).parent for spec in specs if spec and spec.origin]


@functools.cache
def built_in_folders() -> dict[Path, str]:
    """Each with the name of its package."""
    return {Path(importlib.import_module(n).__file__ or "").parent: n for n in BUILT_IN_PACKAGES}


def case_files(folder: Path) -> list[Path]:
    return [
        file
        for file in sorted(folder.rglob("*.py"))
        if not any(part.startswith(("_", ".")) for part in file.relative_to(folder).parts)
    ]


def grid_of_layer(name: str) -> str | None:
    """Each layer's case file is named after it: `convolution/conv2d` for `Conv2D`."""
    if (family := name.partition(".")[0]) in ("ops", *ROUTINE_MODULES):
        return f"{family}/{name.rpartition('.')[2]}"
    return _grids_by_stem().get(name.rpartition(".")[2].replace("_", "").lower())


@functools.cache
def _grids_by_stem() -> dict[str, str]:
    return {
        file.stem.replace("_", ""): f"{file.parent.name}/{file.stem}"
        for folder in installed_folders()
        if built_in_folders().get(folder) not in BUILT_IN_PACKAGES[1:]
        for file in case_files(folder)
    }
