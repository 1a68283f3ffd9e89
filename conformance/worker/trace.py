"""Notes which of Keras's functions run. It about doubles a cell's time, so it is off by default."""

import contextlib
import cProfile
import functools
import importlib
import re
import subprocess
import sys
from collections.abc import Iterator
from types import CodeType

from ..tasks import Ask, WorkerContext


@contextlib.contextmanager
def functions_run() -> Iterator[set[str]]:
    """The set is filled when the block ends. A nested function counts as the one around it."""
    found: set[str] = set()
    with cProfile.Profile(subcalls=False, builtins=False) as profile:
        yield found
    for code in (entry.code for entry in profile.getstats()):
        if not isinstance(code, str) and (name := _name(code)):
            found.add(name)


@functools.cache
def _name(code: CodeType) -> str:
    """A plug-in's files are named as they would be inside Keras."""
    if not (found := re.search(r".*/keras(?:_(\w+))?/src/(.*)", code.co_filename)):
        return ""
    function = code.co_qualname.partition(".<locals>")[0]
    return f"{f'backend/{found[1]}/' if found[1] else ''}{found[2]}:{function}" * (
        "<" not in function
    )


def trace_import(task: Ask, context: WorkerContext) -> list[str]:
    """A worker has imported Keras already, so this takes a process of its own."""
    command = [sys.executable, "-P", "-m", __name__]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


if __name__ == "__main__":
    with functions_run() as at_import:
        importlib.import_module("keras")
    print(*at_import)
