"""Which case files depend on a file, as their import statements say. Nothing is imported."""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

from .case_files import CaseSource, built_in_folders, case_files


def depending_on(edited: set[Path], sources: Sequence[CaseSource]) -> list[Path]:
    """The case files that are among the `edited`, or that import one, however indirectly."""
    folders = [Path(source.folder) for source in sources]
    imports = {file: set(_imported(file)) for folder in folders for file in folder.rglob("*.py")}
    reached = set(edited)
    while more := {file for file, used in imports.items() if used & reached} - reached:
        reached |= more
    return [file for folder in folders for file in case_files(folder) if file in reached]


def _imported(file: Path) -> Iterator[Path]:
    """Every file that its imports may stand for, whether or not that exists."""
    modules = [file.with_suffix("")]
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # If any case uses this file, loading it has already said so.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
            if node.level:
                package = file.parents[: node.level][-1]
                modules += [package.joinpath(*name.split(".")) for name in names]
            else:
                modules += [path for name in names for path in _built_in(name)]
        elif isinstance(node, ast.Import):
            modules += [path for alias in node.names for path in _built_in(alias.name)]
    for path in {each for module in modules for each in (module, *module.parents)}:
        yield from (Path(f"{path}.py"), path / "__init__.py")


def _built_in(name: str) -> Iterator[Path]:
    for folder, package in built_in_folders().items():
        if f"{name}.".startswith(f"{package}."):
            yield folder.joinpath(*name.removeprefix(package).split("."))
