"""One of this tool's commands as a child process, which never outlives its parent."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence

_LIFELINE = "KERAS_CONFORMANCE_LIFELINE"


def run(arguments: Sequence[str]) -> int:
    """Returns the exit code. The child's standard output is dropped."""
    theirs, ours = os.pipe()
    try:
        return subprocess.run(
            [sys.executable, "-P", "-m", "conformance", *arguments],
            stdout=subprocess.DEVNULL,
            env=os.environ | {_LIFELINE: str(theirs)},
            pass_fds=(theirs,),
        ).returncode
    finally:
        os.close(theirs)
        os.close(ours)


def end_with_parent() -> None:
    """The child's side. However the parent ends, its end of the lifeline closes."""

    def watch(lifeline: int) -> None:
        os.read(lifeline, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    if lifeline := os.environ.pop(_LIFELINE, None):
        threading.Thread(target=watch, args=(int(lifeline),), daemon=True).start()
