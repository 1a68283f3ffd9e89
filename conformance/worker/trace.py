"""Notes which of Keras's functions run. It about doubles a cell's time, so it is off by default."""

import contextlib
import cProfile
import importlib
import subprocess
import sys
from collections.abc import Iterator

from ..tasks import Ask, WorkerContext


@contextlib.contextmanager
def functions_run() -> Iterator[set[str]]:
    """The set is filled when the block ends. A nested function counts as the one around it."""
    found: set[str] = set()
    with cProfile.Profile(subcalls=False, builtins=False) as profile:
        yield found
    for code in (entry.code for entry in profile.getstats()):
        if not isinstance(code, str) and "/keras/src/" in code.co_filename:
            file = code.co_filename.rpartition("/keras/src/")[2]
            found.add(f"{file}:{code.co_qualname.partition('.<locals>')[0]}")


def trace_import(task: Ask, context: WorkerContext) -> list[str]:
    """A worker has imported Keras already, so this takes a process of its own."""
    command = [sys.executable, "-P", "-m", __name__]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


if __name__ == "__main__":
    with functions_run() as at_import:
        importlib.import_module("keras")
    print(*at_import)
