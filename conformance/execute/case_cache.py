"""Keeps the built-in cases of a whole tier, which take seconds to pick and depend only on code."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from .. import environment, packages
from ..cases import ids
from ..cases.case_files import built_in_folders
from ..cases.case_info import CaseInfo
from ..records.provenance import code_digest
from ..tasks import Select
from .suite import Setup

_MOST_KEPT = 6


def select(setup: Setup, task: Select, backend: str) -> list[CaseInfo]:
    """`backend` reads the case files if that is needed."""
    # A user's cases may depend on files that we cannot see.
    is_built_in = {Path(source.folder) for source in task.sources} == built_in_folders().keys()
    if not is_built_in or task.layers or not all("*" in pattern for pattern in task.patterns):
        return list(setup.pool.ask(backend, task))
    file = _file(task, setup.pool.keras)
    with contextlib.suppress(OSError, msgspec.DecodeError):
        cases = msgspec.msgpack.decode(file.read_bytes(), type=list[CaseInfo])
        by_pattern = [[c for c in cases if ids.matches(p, c.id)] for p in task.patterns or "*"]
        if all(by_pattern):  # A worker has the words for a pattern that selects nothing.
            found = {case.id: case for each in by_pattern for case in each}
            return [case for case in found.values() if case.grid not in task.without]
    cases = list(setup.pool.ask(backend, task))
    if not (task.patterns or task.without):
        _keep(file, cases)
    return cases


def _file(task: Select, keras: environment.Keras) -> Path:
    """Hooks ask NumPy and SciPy what is legal, and never Keras."""
    code = code_digest(task.sources, environment.Keras(""))
    versions = "{numpy}-{scipy}".format_map(packages.versions(keras))
    return environment.cache_folder() / "plans" / f"{task.up_to.name}-{versions}-{code}.msgpack"


def _keep(file: Path, cases: Sequence[CaseInfo]) -> None:
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        for old in sorted(file.parent.iterdir(), key=os.path.getmtime)[:-_MOST_KEPT]:
            old.unlink()
        (partial := file.with_suffix(f".{os.getpid()}")).write_bytes(msgspec.msgpack.encode(cases))
        partial.replace(file)
