"""Why a module that is installed cannot be imported."""

import importlib.metadata
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import PurePath

from .. import environment
from ..records.error_text import without_local_paths
from ..scratch import Scratch
from .pool import Pool
from .processes import describe_exit

_SECONDS = 600


@dataclass(frozen=True)
class BrokenImport:
    package: str  # As pip calls it.
    reason: str


def try_import(module: str, backend: str, pool: Pool) -> BrokenImport | None:
    """In a process of its own, since a library that does not fit may crash it."""
    with Scratch() as scratch:
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-c", f"import {module}"],
                env=environment.variables(backend, pool.keras, str(scratch.path), pool.device),
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return BrokenImport(_package(module, []), "the import hangs")
    if done.returncode == 0:
        return None
    last = done.stderr.rpartition("Traceback (most recent call last):")[2]
    files = re.findall(r'^  File "(.+)", line \d+, in <module>$', last, re.MULTILINE)
    error = re.search(r"^\S.*", last, re.MULTILINE) if files else None
    reason = error[0] if error else f"the process {describe_exit(done.returncode)}"
    return BrokenImport(_package(module, files), without_local_paths(reason))


def _package(module: str, files: list[str]) -> str:
    """The one that was being imported last, which may be a dependency of the module."""
    packages = importlib.metadata.packages_distributions()
    paths = [PurePath(without_local_paths(file)).with_suffix("") for file in reversed(files)]
    names = [*(part for path in paths for part in path.parts), module.partition(".")[0]]
    return next((packages[name][0] for name in names if name in packages), module)
